"""The choices that the paper leaves open."""

from typing import Any, Literal, get_args

Aggregation = Literal["mean", "sum", "symmetric"]
Shells = Literal["exact", "powers"]
Frequencies = Literal["paper", "transformer"]
Start = Literal["random", "identity"]
Readout = Literal["own", "mean", "concat", "attention"]
Encoding = Literal["heterpos", "none"]


def require(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise ValueError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
