"""Reads a delimited text file the way people and spreadsheets really save one."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from harness.data.own.limits import require_within
from harness.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
BYTE_ORDER_MARKS = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
# Each column that a file needs, with the other headings that it may go by.
Headings = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Sheet:
    """`column` holds the position of each required column."""

    path: Path
    text: str
    delimiter: str
    header_line: int
    header: list[str]
    column: dict[str, int]

    def at(self, line: int) -> str:
        return f"{self.path}, row {line}"

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header that is not blank, with its line in the file."""
        width = len(self.header)
        for line, cells in _records(self.path, self.text, self.delimiter):
            if line <= self.header_line or cells[:width] == self.header:
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{self.at(line)} has {len(cells)} cells under {width} headings; put quotes "
                    f"around any text or number that contains {self.delimiter!r}"
                )
            yield line, cells[:width] + [""] * (width - len(cells))

    def other_columns(self) -> list[int]:
        """The columns that are not required, less unnamed ones that are empty or a row count."""
        others = [k for k in range(len(self.header)) if k not in self.column.values()]
        for position in [k for k in others if re.fullmatch(r"(Unnamed: \d+)?", self.header[k])]:
            values = [cells[position] for _, cells in self.rows()]
            is_index = position == 0 and len(set(values)) == len(values)
            if any(values) and not (is_index and all(map(str.isdigit, values))):
                raise InputError(
                    f"{self.at(self.header_line)}: column {position + 1} has values but no "
                    "heading; name it, or delete it"
                )
            others.remove(position)
        return others


def read_sheet(path: Path, headings: Headings) -> Sheet:
    """The header is the first row that names the required columns, under any delimiter."""
    text = _decode(path)
    for delimiter in DELIMITERS:
        try:
            top = list(islice(_records(path, text, delimiter), HEADER_WITHIN))
        except InputError:  # quotes may only make sense under another delimiter
            continue
        for line, cells in top:
            if column := _find_columns(cells, headings, f"{path}, row {line}"):
                return Sheet(path, text, delimiter, line, cells, column)
    raise InputError(
        f"{path} has no header with the columns {' and '.join(headings)}; add one as the first "
        "row, with commas, semicolons or tabs between the columns"
    )


def _find_columns(cells: list[str], headings: Headings, where: str) -> dict[str, int]:
    keys = [re.sub(r"[\W_]+", "", cell.casefold()) for cell in cells]
    found = {}
    for name, others in headings.items():
        key = next((key for key in (name, *others) if key in keys), None)
        if key is None:
            return {}
        found[name] = keys.index(key)
    for name, position in found.items():
        if keys.count(keys[position]) > 1:
            raise InputError(f"{where} has two columns named {name!r}; rename or delete one")
    return found


def _decode(path: Path) -> str:
    require_within(path, "bytes", path.stat().st_size)
    content = path.read_bytes()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{path} is a workbook or an archive, not text; save it as CSV UTF-8")
    # Windows-1252 is what Excel's plain "CSV" means in western Europe and the Americas.
    for encoding in (BYTE_ORDER_MARKS.get(content[:2], "utf-8-sig"), "cp1252"):
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return unicodedata.normalize("NFC", text.rstrip("\x1a").replace("\ufeff", ""))
    raise InputError(f"{path} is in an unknown text encoding; save it as CSV UTF-8")


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {line}: {error}; close any open quote there") from None
