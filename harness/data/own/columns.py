"""What the user says of a graph's columns, and the headings that are understood without that."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.protocol import invalid

ID = ("id", "nodeid", "node")
LABEL = ("label", "class")
SOURCE = ("source", "src", "from", "fromnodeid")
TARGET = ("target", "dst", "to", "tonodeid")
WEIGHT = ("weight", "edgeweight", "weights")
HOW_TO_IGNORE = "leave the column out with --ignore-columns"


class Columns(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str | None = None
    label: str | None = None
    ignore: list[str] = []

    @property
    def id_headings(self) -> tuple[str, ...]:
        return (key(self.id),) if self.id else ID

    @property
    def label_headings(self) -> tuple[str, ...]:
        return (key(self.label),) if self.label else LABEL


def key(heading: str) -> str:
    """A heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def columns_of(given: Mapping[str, Any] | None, where: str = "columns.") -> Columns | None:
    """None if nothing is named."""
    try:
        named = {role: value for role, value in (given or {}).items() if value}
        return Columns.model_validate(named) if named else None
    except ValidationError as error:
        raise invalid(error, where) from None
