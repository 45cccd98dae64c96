"""The ranges that a search space is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

Value = bool | int | float | str | None
Settings = dict[str, Any]


class Screening(NamedTuple):
    """The settings that make a model a cheap approximation of itself, and that make it exact."""

    cheap: Settings
    exact: Settings


class Choice:
    """One of a few values."""

    def __init__(self, *values: Value) -> None:
        if not values or not all(isinstance(value, Value) for value in values):
            raise ValueError("Choice takes numbers, text or booleans, as in Choice(32, 64)")
        self.values = values

    @property
    def extremes(self) -> tuple[Value, ...]:
        return self.values

    def __contains__(self, value: Value) -> bool:
        return value in self.values

    def __repr__(self) -> str:
        return "{" + ", ".join(map(str, self.values)) + "}"


@dataclass(frozen=True, repr=False)
class Uniform:
    """Any number from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError(f"the range {self} is empty; put the smaller bound first")

    @property
    def extremes(self) -> tuple[Value, ...]:
        return self.low, self.high

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def __repr__(self) -> str:
        return f"[{self.low:g}, {self.high:g}]"


@dataclass(frozen=True, repr=False)
class LogUniform(Uniform):
    """Any number from `low` to `high`, each order of magnitude being equally likely.

    With `or_zero`, 0 is as likely as one order of magnitude.
    """

    or_zero: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise ValueError(f"LogUniform needs a lower bound above 0, not {self.low}")

    @property
    def extremes(self) -> tuple[Value, ...]:
        return 0.0 if self.or_zero else self.low, self.high

    def __contains__(self, value: Value) -> bool:
        return (self.or_zero and value == 0) or super().__contains__(value)

    def __repr__(self) -> str:
        return f"{'0 or ' if self.or_zero else ''}log{super().__repr__()}"


@dataclass(frozen=True, repr=False)
class Integer(Uniform):
    """A whole number from `low` to `high`, both included. With `log`, small ones are likelier."""

    log: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.low, int) and isinstance(self.high, int)):
            raise ValueError(f"Integer takes whole bounds, not {self.low} and {self.high}")
        if self.log and self.low < 1:
            raise ValueError(f"Integer with log=True needs a lower bound above 0, not {self.low}")

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, int) and super().__contains__(value)

    def __repr__(self) -> str:
        return f"{'log' if self.log else ''}{{{self.low}, ..., {self.high}}}"


class When:
    """`values`, in the trials where `setting` equals `equals`, or one of a list of those.

    In other trials the setting that this range is for keeps its default.
    """

    def __init__(self, setting: str, equals: Value | list[Value], values: Choice | Uniform) -> None:
        if not isinstance(values, Choice | Uniform):
            raise ValueError('When ends with a range, as in When("layer", "gat", Choice(1, 4))')
        self.setting, self.values = setting, values
        self.equals = Choice(*equals) if isinstance(equals, list | tuple) else Choice(equals)

    def applies(self, settings: Mapping[str, Any]) -> bool:
        return settings[self.setting] in self.equals

    def __contains__(self, value: Value) -> bool:
        return value in self.values

    def __repr__(self) -> str:
        return f"{self.values} when {self.setting} is in {self.equals}"


# The built-in networks share these, so that none may be larger than its rivals.
WIDTHS = Choice(16, 32, 64, 128, 256, 512)
DEPTHS = HOPS = Integer(1, 16, log=True)

Range = Choice | Uniform | When
Space = dict[str, Range]


def unconditional(values: Range) -> Choice | Uniform:
    return values.values if isinstance(values, When) else values


def without_unused(settings: Settings, space: Space, defaults: Settings) -> Settings:
    """Put each setting whose `When` condition does not hold back to its default."""

    def unused(name: str) -> bool:
        values = space.get(name)
        return isinstance(values, When) and (unused(values.setting) or not values.applies(settings))

    return {name: defaults[name] if unused(name) else value for name, value in settings.items()}


def within(space: Space, settings: Mapping[str, Any]) -> Settings:
    """Keep the settings that `space` searches, if it could try their values."""
    return {name: value for name, value in settings.items() if value in space.get(name, ())}
