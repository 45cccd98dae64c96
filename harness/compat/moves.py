"""The moves of the staged search, one setting at a time."""

from collections.abc import Callable

from harness.model.space import (
    Choice,
    Integer,
    LogUniform,
    Settings,
    Space,
    Uniform,
    Value,
    unconditional,
)

# One value of these can be worth twenty points, and a sampler may never try it.
GRAPH_FORM = ("edges", "features")
# How far inside its range a number is moved to. The very ends are rarely good.
INSET = 1 / 8

Moves = Callable[[Space, str, Value], list[Value]]


def in_order(space: Space, start: Settings, trials: int) -> list[str]:
    """The graph's form comes first, and again last, since the other settings change its worth.

    With too few `trials` to move every setting, the last ones would never be searched. All but
    the form are then left to the sampler, which changes them together.
    """
    form = [name for name in GRAPH_FORM if name in space]
    if trials < sum(len(alternatives(space, name, start[name])) for name in space):
        return form
    return [*form, *(name for name in space if name not in form), *form]


def alternatives(space: Space, name: str, now: Value) -> list[Value]:
    """Every other value of a switch, or the far side of a range of numbers."""
    values = unconditional(space[name])
    if sides := _sides(values, now):
        return sides[:1]
    return [value for value in values.values if value != now] if isinstance(values, Choice) else []


def other_way(space: Space, name: str, now: Value) -> list[Value]:
    """The near side of a range of numbers, unless the setting is there already."""
    return _sides(unconditional(space[name]), now)[1:]


def _sides(values: Choice | Uniform, now: Value) -> list[Value]:
    """Where a number can move to, the far side first. A switch has no sides."""
    if isinstance(values, Uniform):
        low, high = _at(values, INSET), _at(values, 1 - INSET)
        if not isinstance(now, int | float):
            return [low]
        # From the middle it goes down, to less dropout, decay or learning rate.
        far, near = (high, low) if now < _at(values, 0.45) else (low, high)
        return [far, near] if low < now < high else [far]
    if now not in values or not all(type(value) in (int, float) for value in values.values):
        return []
    sizes: list[Value] = sorted(values.values)  # type: ignore[type-var]
    up = sizes.index(now) <= (len(sizes) - 1) / 2
    ends = [sizes[-1], sizes[0]] if up else [sizes[0], sizes[-1]]
    return [size for size in ends if size != now]


def _at(values: Uniform, share: float) -> float:
    low, high = values.low, values.high
    log = isinstance(values, LogUniform) or (isinstance(values, Integer) and values.log)
    point = low * (high / low) ** share if log else low + (high - low) * share
    return round(point) if isinstance(values, Integer) else point
