"""What a cell's searches chose, in a few words."""

from collections import Counter
from statistics import median_low
from typing import Any

from harness.results.records import Cell


def winners(cell: Cell, setting: str) -> str:
    """As in `64`, `0.01 (0.003 to 0.05)` or `batch (7), layer (3)`."""
    values: list[Any] = [search.settings.get(setting) for search in cell.searches]
    if len(set(values)) == 1:
        return _rounded(values[0])
    if all(type(value) in (int, float) for value in values):
        middle, low, high = (_rounded(pick(values)) for pick in (median_low, min, max))
        return f"{middle} ({low} to {high})"
    return ", ".join(f"{value} ({count})" for value, count in Counter(values).most_common())


def _rounded(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
