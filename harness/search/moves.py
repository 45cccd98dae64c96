"""Where one setting can be moved to."""

import math

from harness.model.space import Choice, Integer, LogUniform, Range, Uniform, Value, unconditional

# How far inside its range a number is moved to. The sampler can take it to the very end.
INSET = 1 / 8
# A shorter move, as a share of the range, would show only noise.
SHORTEST_MOVE = 1 / 5


def bold_moves(values: Range, now: Value) -> list[Value]:
    """Every other value of a switch, or the far end of a range of numbers."""
    values = unconditional(values)
    if isinstance(values, Choice) and not _is_ordered(values, now):
        return [value for value in values.values if value != now]
    return _ends(values, now)[:1]


def opposite_moves(values: Range, now: Value) -> list[Value]:
    """The near end of a range of numbers, unless the setting is there already."""
    values = unconditional(values)
    if isinstance(values, Choice) and not _is_ordered(values, now):
        return []
    return _ends(values, now)[1:]


def _is_ordered(values: Choice, now: Value) -> bool:
    return now in values and all(type(value) in (int, float) for value in values.values)


def _ends(values: Choice | Uniform, now: Value) -> list[Value]:
    """The ends that a number is not at, the far one first."""
    if isinstance(values, Choice):
        sizes: list[Value] = sorted(values.values)  # type: ignore[type-var]
        in_lower_half = sizes.index(now) <= (len(sizes) - 1) / 2
        ends = [sizes[-1], sizes[0]] if in_lower_half else [sizes[0], sizes[-1]]
        return [size for size in ends if size != now]
    if not isinstance(now, int | float):
        return [_value_at(values, INSET)]
    place = _place_of(values, now)
    # From the middle it goes down first, to less dropout, decay or learning rate.
    places = [1 - INSET, INSET] if place < 0.45 else [INSET, 1 - INSET]
    moved = [_value_at(values, end) for end in places if abs(end - place) >= SHORTEST_MOVE]
    return [value for value in moved if value != now]


def _is_logarithmic(values: Uniform) -> bool:
    return isinstance(values, LogUniform) or (isinstance(values, Integer) and values.log)


def _place_of(values: Uniform, number: float) -> float:
    """0 at the lower end of the range, and 1 at the upper."""
    number = min(max(number, values.low), values.high)
    if _is_logarithmic(values):
        return math.log(number / values.low) / math.log(values.high / values.low)
    return (number - values.low) / (values.high - values.low)


def _value_at(values: Uniform, place: float) -> float:
    if _is_logarithmic(values):
        number = values.low * (values.high / values.low) ** place
    else:
        number = values.low + (values.high - values.low) * place
    return round(number) if isinstance(values, Integer) else number
