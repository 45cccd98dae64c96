"""How the main table is presented. None of it changes a score."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.errors import unknown
from harness.protocol import invalid

Footnote = Literal["ties", "approximations", "datasets", "sources", "protocol", "other"]


class TableOptions(BaseModel):
    """Only the keys that end in `latex` are raw LaTeX. All other text stays text."""

    model_config = ConfigDict(frozen=True)

    caption: str = ""
    caption_latex: str = ""
    label: str = Field(default="tab:accuracy", pattern=r"^[A-Za-z0-9:._-]+$")
    names: dict[str, str] = {}
    names_latex: dict[str, str] = {}
    cite: bool = True
    order: list[str] = []
    groups: dict[str, list[str]] = {}
    headings: bool = False
    against: str = "none"  # the encoding that the others are paired with
    decimals: int = Field(default=2, ge=0, le=4)
    footnotes: list[Footnote] = list(get_args(Footnote))

    def updated(self, changes: Mapping[str, Any], where: str = "") -> "TableOptions":
        for key in changes:
            if key not in TableOptions.model_fields:
                raise unknown("table option", key, TableOptions.model_fields)
        try:
            named = self.model_dump(exclude_defaults=True) | dict(changes)
            return TableOptions.model_validate(named, strict=True)
        except ValidationError as error:
            raise invalid(error, where) from None

    def require_known(self, names: set[str]) -> None:
        grouped = (name for group in self.groups.values() for name in group)
        for name in (*self.names, *self.names_latex, *self.order, *grouped):
            if name not in names:
                raise unknown("model or dataset", name, names, " in the table's options")
