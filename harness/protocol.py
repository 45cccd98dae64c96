"""The rules that all cells of a table follow. One type serves suite, record and caption."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from harness.errors import InputError

STOPPING = ("max_epochs", "patience", "keep")


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True)

    selection: Literal["shared", "per-split"] = "shared"
    seed: int = Field(default=0, ge=0)
    max_epochs: PositiveInt = 500
    patience: PositiveInt = 50
    keep: Literal["metric", "loss"] = "metric"

    def updated(self, changes: Mapping[str, Any], where: str = "") -> "Protocol":
        try:
            return Protocol.model_validate(self.model_dump() | dict(changes), strict=True)
        except ValidationError as error:
            raise invalid(error, where) from None

    def split_groups(self, splits: int) -> list[list[int]]:
        """The splits that each of a cell's searches chooses a setting for."""
        shared = self.selection == "shared"
        return [list(range(splits))] if shared else [[split] for split in range(splits)]

    def differences(self, other: "Protocol") -> list[str]:
        ours, theirs = self.model_dump(), other.model_dump()
        return [f"{key} {ours[key]}, not {theirs[key]}" for key in ours if ours[key] != theirs[key]]


def invalid(error: ValidationError, where: str = "") -> InputError:
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    return InputError(f"{where}{key} is {problem['input']!r}. {problem['msg']}")
