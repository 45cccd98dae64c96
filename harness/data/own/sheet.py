"""A table from a user's file, whose index is the row number that a spreadsheet shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.study.columns import key


@dataclass(frozen=True, eq=False)
class Sheet:
    """The frame's columns are positions in `header`."""

    path: Path
    header: list[str]
    frame: pd.DataFrame
    expects_decimal_commas: bool = False

    @classmethod
    def of(cls, path: Path, frame: pd.DataFrame) -> "Sheet":
        numbered = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        return cls(path, list(map(str, frame.columns)), numbered)

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key, self.header))

    def at(self, row: int) -> str:
        return f"{self.path}, row {row}"

    def find(self, headings: Sequence[str]) -> int | None:
        for heading in headings:
            if self.keys.count(key(heading)) > 1:
                raise InputError(f"{self.path} has two columns named {heading!r}; rename one")
            if key(heading) in self.keys:
                return self.keys.index(key(heading))
        return None

    def require(self, headings: Sequence[str], fix: str) -> int:
        if (position := self.find(headings)) is None:
            found = ", ".join(self.header[:12])
            raise InputError(f"{self.path} has no column {headings[0]!r}, only {found}; {fix}")
        return position

    def text(self, position: int) -> pd.Series:
        """Return a column's text without stray spaces, and empty where a cell is."""
        column = self.frame[position]
        if column.dtype.kind == "f" and np.all(column.dropna() % 1 == 0):
            column = column.astype("Int64")  # a gap turned its whole numbers into floats
        return column.astype("str").fillna("").str.strip()

    def other_columns(self, used: Sequence[int | None]) -> list[int]:
        """List the unused columns, less unnamed ones that are empty or a row count."""
        others = []
        for position in sorted(set(range(len(self.header))).difference(used)):
            if not re.fullmatch(r"(Unnamed: \d+)?", self.header[position]):
                others.append(position)
            elif (values := self.text(position)).any() and not (
                position == 0 and values.is_unique and values.str.isdigit().all()
            ):
                raise InputError(
                    f"{self.path}: column {position + 1} has values but no heading; name it"
                )
        return others
