"""The ranges that a search space is made of."""

from dataclasses import dataclass
from typing import Any

Value = bool | int | float | str | None
Settings = dict[str, Any]


class Choice:
    """One of a few values."""

    def __init__(self, *values: Value) -> None:
        if not values or not all(isinstance(value, Value) for value in values):
            raise ValueError("Choice takes numbers, text or booleans, as in Choice(32, 64)")
        self.values = values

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

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def __repr__(self) -> str:
        return f"[{self.low:g}, {self.high:g}]"


class LogUniform(Uniform):
    """Any number from `low` to `high`, each order of magnitude being equally likely."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise ValueError(f"LogUniform needs a lower bound above 0, not {self.low}")

    def __repr__(self) -> str:
        return "log" + super().__repr__()


Range = Choice | Uniform
