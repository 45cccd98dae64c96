"""Reads a CSV file as people and spreadsheets save one: the table starts at a graph's headings."""

import csv
import gzip
import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.data.own.sheet import Sheet
from harness.errors import InputError
from harness.files import text_of
from harness.limits import require_within
from harness.study.columns import key

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
# pandas reads this type in a tenth of the time of `str`, since it makes no object for a cell.
TEXT = pd.ArrowDtype(pa.large_string())
# For each column that a file needs, the headings that it may go by.
Needed = Sequence[Sequence[str]]


def read_delimited(path: Path, needed: Needed, rows_are: str, as_text: Sequence[str] = ()) -> Sheet:
    """The needed columns are read as text too. `rows_are` names the limit on the rows."""
    content = _as_utf8(path, rows_are)
    above, delimiter, header = _find_header(path, content, needed)
    require_within(path, "features", len(header) - len(needed))
    keys = {key(name) for names in needed for name in names}
    wanted = [k for k, cell in enumerate(header) if key(cell) in keys] or [0]
    texts = [k for k, cell in enumerate(header) if k in wanted or key(cell) in map(key, as_text)]
    with_commas = delimiter == ";"  # there 1.234 may be a thousand, which only its text can show
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                _blanked(content, above),
                sep=delimiter,
                names=range(len(header) + 1),  # one more, for a stray delimiter
                dtype=TEXT if with_commas else dict.fromkeys(texts, TEXT),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except ValueError as error:
        raise _explain(path, str(error), len(header), delimiter) from None
    sheet = Sheet(path, header, frame.set_axis(range(1, len(frame) + 1)).iloc[above:], with_commas)
    _refuse_split_and_swallowed_rows(sheet, delimiter, quoted=b'"' in content)
    if idle := _idle_rows(sheet, wanted[0]):
        return Sheet(path, header, sheet.frame.drop(idle), with_commas)
    return sheet


def _blanked(content: bytes, lines: int) -> io.BytesIO:
    """Empty the first `lines`, so that the other rows keep their numbers."""
    start = sum(map(len, islice(io.BytesIO(content), lines)))
    return io.BytesIO(b"".join([b"\n" * lines, memoryview(content)[start:]]))


def _as_utf8(path: Path, rows_are: str) -> bytes:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        size = feeds = returns = 0
        with opener(path, "rb") as file:  # measured in pieces, before any of it is kept
            while piece := file.read(2**24):
                size += len(piece)
                feeds, returns = feeds + piece.count(b"\n"), returns + piece.count(b"\r")
                require_within(path, "bytes", size)
                require_within(path, rows_are, max(feeds, returns) - HEADER_WITHIN)
            file.seek(0)
            text = text_of(file.read())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a whole gzip file; compress it again") from None
    text = unicodedata.normalize("NFC", text.rstrip("\x1a").replace("\ufeff", ""))
    return (re.sub("\r\n?", "\n", text) if returns else text).encode()


def _find_header(path: Path, content: bytes, needed: Needed) -> tuple[int, str, list[str]]:
    """The first line with the needed headings. Without one, the likeliest shows what is missing."""
    lines = enumerate(islice(io.BytesIO(content), HEADER_WITHIN), start=1)
    best, likeliest = (0, 1), None
    for (number, line), delimiter in product(lines, DELIMITERS):
        with suppress(csv.Error):
            (cells,) = csv.reader([line.decode()], delimiter=delimiter, skipinitialspace=True)
            keys = set(map(key, cells))
            found = sum(bool(keys.intersection(map(key, names))) for names in needed)
            if (found, len(cells)) > best:
                best = (found, len(cells))
                likeliest = (number, delimiter, list(map(str.strip, cells)))
            if found == len(needed):
                break
    if likeliest is None:
        raise InputError(
            f"{path} has no header with the columns {' and '.join(names[0] for names in needed)}; "
            "add one as the first row, with commas, semicolons or tabs between the columns, and "
            "save it as CSV UTF-8"
        )
    return likeliest


def _idle_rows(sheet: Sheet, needed: int) -> list[int]:
    """Find blank rows and repeated headers, as when two files were joined."""
    doubtful = sheet.frame[sheet.text(needed).isin(["", sheet.header[needed]])]
    cells = np.char.strip(doubtful.to_numpy(object, na_value="")[:, :-1].astype(str))
    return list(doubtful.index[(cells == "").all(axis=1) | (cells == sheet.header).all(axis=1)])


def _refuse_split_and_swallowed_rows(sheet: Sheet, delimiter: str, quoted: bool) -> None:
    width = len(sheet.header)
    if sheet.frame[width].notna().any() and (extra := sheet.text(width) != "").any():
        raise _too_many_cells(sheet.at(extra.idxmax()), width + 1, width, delimiter)
    for position in sheet.frame.select_dtypes(exclude="number") if quoted else ():
        text = sheet.text(position)
        for row, cell in text[text.str.contains("\n", regex=False)].items():
            first, *later = (line.count(delimiter) for line in cell.split("\n"))
            holds_a_row = max(later) >= max(width - 1, 1)
            # The rest of its own row, and the next row as far as this column.
            joins_two_rows = (first, later[-1]) == (width - 1 - position, position)
            if holds_a_row or (joins_two_rows and width > 1):
                raise _open_quote(sheet.at(row))


def _explain(path: Path, message: str, width: int, delimiter: str) -> InputError:
    if found := re.search(r"in line (\d+), saw (\d+)", message):
        return _too_many_cells(f"{path}, row {found[1]}", int(found[2]), width, delimiter)
    if found := re.search(r"inside string starting at row (\d+)", message):
        return _open_quote(f"{path}, row {int(found[1]) + 1}")
    return InputError(f"{path} cannot be read as a table ({message}); save it as CSV UTF-8")


def _too_many_cells(where: str, cells: int, width: int, delimiter: str) -> InputError:
    return InputError(
        f"{where} has {cells} cells under {width} headings; put quotes around any text or number "
        f"that contains {delimiter!r}"
    )


def _open_quote(where: str) -> InputError:
    return InputError(f"{where} opens a quote that swallows the rows below; close or delete it")
