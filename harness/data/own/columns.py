"""What the user says of a graph's columns, and the headings that are understood without that."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.protocol import invalid

USUAL_HEADINGS = {
    "id": ("id", "nodeid", "node"),
    "label": ("label", "class"),
    "source": ("source", "src", "from", "fromnodeid"),
    "target": ("target", "dst", "to", "tonodeid"),
    "weight": ("weight", "edgeweight", "weights"),
}
HOW_TO_IGNORE = "leave the column out with --ignore-columns"


class Columns(BaseModel):
    """`unlabelled` lists the labels that are no class. Once it is given, all others are classes."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    id: str | None = None
    label: str | None = None
    ignore: list[str] = []
    categorical: list[str] = []
    split: str | None = None
    time: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    unlabelled: list[str] | None = None
    positive: str | None = None

    def headings(self, role: str) -> tuple[str, ...]:
        """The keys that the column of this role may have."""
        declared = getattr(self, role)
        return (key(declared),) if declared else USUAL_HEADINGS[role]


class ScoringColumns(Columns):
    """For a graph that a kept model will score. It needs no labels, and only these features."""

    features: list[str]


def key(heading: str) -> str:
    """A heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def columns_of(given: Mapping[str, Any] | None, where: str = "columns.") -> Columns | None:
    """None if nothing is named."""
    try:
        named = {role: value for role, value in (given or {}).items() if value not in (None, "")}
        return Columns.model_validate(named) if named else None
    except ValidationError as error:
        raise invalid(error, where) from None
