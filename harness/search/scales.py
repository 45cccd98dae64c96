"""A range of numbers as a scale from 0, at its lower end, to 1."""

import math

from harness.model.space import Integer, LogUniform, Uniform

# On a log scale that includes 0, this many times the lower bound stands for it.
ZERO = 0.1


def value_at(values: Uniform, place: float) -> float:
    """Return the number at that place, to three digits, so that it is easy to read and to type."""
    low = _start(values)
    if _is_logarithmic(values):
        number = low * (values.high / low) ** place
    else:
        number = low + (values.high - low) * place
    if low < values.low and number < values.low:
        return 0.0
    number = round(number) if isinstance(values, Integer) else float(f"{number:.3g}")
    return min(max(number, values.low), values.high)


def place_of(values: Uniform, number: float) -> float:
    """Return a number's place. One outside the range, as a default may be, gets the nearer end."""
    low = _start(values)
    number = min(max(number, low), values.high)
    if _is_logarithmic(values):
        return math.log(number / low) / math.log(values.high / low)
    return (number - low) / (values.high - low)


def _start(values: Uniform) -> float:
    return ZERO * values.low if isinstance(values, LogUniform) and values.or_zero else values.low


def _is_logarithmic(values: Uniform) -> bool:
    return isinstance(values, LogUniform) or (isinstance(values, Integer) and values.log)
