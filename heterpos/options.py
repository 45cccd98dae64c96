"""The paper, and the choices that it leaves open."""

from typing import Any, Literal, get_args

PAPER = (
    "MPformer: Advancing Graph Modeling Through Heterophily Relationship-Based Position "
    "Encoding. ICLR 2024 submission, withdrawn. OpenReview C4s9CAvqyg"
)

Aggregation = Literal["mean", "sum", "symmetric"]
Shells = Literal["exact", "powers"]
Frequencies = Literal["paper", "transformer"]
Start = Literal["random", "identity"]
Readout = Literal["own", "mean", "concat", "attention"]
Encoding = Literal["heterpos", "none"]


def require(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise ValueError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
