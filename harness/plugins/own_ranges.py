"""Puts a suite's own search ranges in the place of a model's."""

from collections.abc import Collection, Mapping
from typing import Any

from harness.errors import InputError, unknown
from harness.model import Choice, Integer, LogUniform, Uniform, When
from harness.model.space import Settings, Space, Value, unconditional
from harness.plugins.pairs import PREFIX, Pair
from harness.plugins.settings import default_settings, pin

FORM = "give a list of choices, or { low = 0.001, high = 0.1, log = true }"


def with_ranges(
    space: Space, ranges: Mapping[str, Any], pair: Pair, pinned: Collection[str], row: str
) -> Space:
    """Replace ranges with the suite's, keeping conditions.

    An encoding's counts only where it applies.
    """
    space = dict(space)
    for name, written in ranges.items():
        owner = pair.encoding if name.startswith(PREFIX) else pair.model
        own_name = name.removeprefix(PREFIX)
        defaults = default_settings(owner) if owner else {}
        if owner is None or (name != own_name and own_name not in defaults):
            continue
        if own_name not in defaults:
            raise unknown("setting", name, defaults, f" in the space of {row}")
        if name in pinned:
            raise InputError(f"{name} of {row} is both pinned and given a range; keep one of them")
        values = _range_of(written, defaults[own_name], f"the range of {name} for {row}")
        checked = [pin(owner, {own_name: each}, row)[own_name] for each in values.extremes]
        values = Choice(*checked) if isinstance(values, Choice) else values
        if isinstance(earlier := space.get(name), When):
            space[name] = When(earlier.setting, list(earlier.equals.values), values)
        else:
            space[name] = values
    return space


def _range_of(written: Any, default: Value, where: str) -> Choice | Uniform:
    try:
        if isinstance(written, list):
            return Choice(*written)
        bounds = dict(written)
        log, low, high = bounds.pop("log", False), bounds.pop("low"), bounds.pop("high")
        if bounds:
            raise KeyError
        if type(default) is int:
            return Integer(low, high, log)
        return (LogUniform if log else Uniform)(float(low), float(high))
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{where} is {written!r}; {FORM}, with low below high") from None


def moved_into(space: Space, settings: Settings) -> Settings:
    """Move each setting that lies outside its range to the nearest value inside it."""
    moved = dict(settings)
    for name, values in space.items():
        if (now := settings[name]) not in values:
            ends: Any = unconditional(values).extremes
            are_numbers = all(isinstance(each, int | float) for each in (now, *ends))
            moved[name] = min(ends, key=lambda end: abs(end - now)) if are_numbers else ends[0]
    return moved
