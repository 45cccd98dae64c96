"""Summarises the values that searches chose for one setting."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_low, mode
from typing import Any

from harness.results.records import Cell


def winners(cell: Cell, setting: str) -> str:
    """Summarise them, as in `64`, `0.01 (0.003 to 0.05)` or `batch (7), layer (3)`."""
    values = [search.settings.get(setting) for search in cell.searches]
    if len(set(values)) == 1:
        return rounded(values[0])
    if _are_numbers(values):
        return f"{typical(values)} ({span(values)})"
    return ", ".join(f"{value} ({count})" for value, count in Counter(values).most_common())


def typical(values: Sequence[Any]) -> str:
    return rounded(median_low(values) if _are_numbers(values) else mode(values))


def span(values: Sequence[Any]) -> str:
    if _are_numbers(values):
        return " to ".join(dict.fromkeys(map(rounded, (min(values), max(values)))))
    return ", ".join(rounded(value) for value, _ in Counter(values).most_common())


def rounded(value: Any) -> str:
    return f"{value:.2g}" if isinstance(value, float) and abs(value) < 100 else str(value)


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)
