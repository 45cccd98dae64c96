"""Turns a sheet's columns into numbers, with a decimal point or comma, and never guesses which."""

from typing import NamedTuple

import pandas as pd

from harness.data.own.sheet import Sheet
from harness.errors import InputError

SAMPLED = 50  # of each column that was read as numbers already
WORDS = {"true": "1", "false": "0"}
UNITS = r" ?[$€£¥₹] ?| ?%$"
# A mark that is followed by the other mark, or by itself, can only separate thousands.
GROUPING = r"(?<=\d)(['\u2019\s](?=\d{3})|[.,](?=\d{3}[.,]))"
POINT, COMMA = (rf"[+-]?\d*[{mark}]\d+(?:e[+-]?\d+)?" for mark in ".,")
# 1,234 and 1.234 are each a thousand in one country and about one in another.
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
# No country that writes its currency in this way has a decimal comma.
GROUPED_MONEY = r"[+-]?[$£¥] ?[+-]?[1-9]\d{0,2},\d{3}"
WHOLE_FLOAT = r"^(-?\d+)\.0+$"


class Numbers(NamedTuple):
    values: dict[int, pd.Series]  # NaN wherever a cell is empty or no number
    decimal_mark: str


def read_numbers(sheet: Sheet, columns: list[int], known_mark: str = "") -> Numbers:
    """Parse columns as numbers. `known_mark` settles a decimal mark that they leave ambiguous."""
    found = {k: sheet.frame[k] for k in columns if sheet.frame[k].dtype.kind in "biuf"}
    texts = {k: _ungrouped(sheet.text(k)) for k in columns if k not in found}
    mark = "." if any(column.dtype.kind == "f" for column in found.values()) else ""
    if texts:
        cells = pd.concat(texts.values()).drop_duplicates()
        fractions = (column[column % 1 > 0].head(SAMPLED).astype(str) for column in found.values())
        points = pd.concat([cells[cells.str.fullmatch(POINT)], *fractions])
        commas = cells[cells.str.fullmatch(COMMA)]
        is_mixed = len(points) and len(commas) and any(map(_has_both_marks, texts.values()))
        mark = "" if is_mixed else _mark_that_cannot_group(points, commas)
        mark = mark or _clear_mark(sheet, points, commas, known_mark)
    for position, text in texts.items():
        if mark:
            ungrouped = text.str.replace("." if mark == "," else ",", "")
            text = text.mask(text.str.fullmatch(MAYBE_THOUSANDS), ungrouped)
        found[position] = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    return Numbers({position: found[position].astype(float) for position in columns}, mark)


def _ungrouped(cells: pd.Series) -> pd.Series:
    places, distinct = cells.factorize()
    text = pd.Series(distinct).str.lower().str.replace("\N{MINUS SIGN}", "-").replace(WORDS)
    text = text.mask(text.str.fullmatch(GROUPED_MONEY), text.str.replace(",", ""))
    text = text.str.replace(UNITS, "", regex=True)
    whole_thousands = text.str.fullmatch(r"[+-]?\d{1,3}(?:(?:,\d{3}){2,}|(?:\.\d{3}){2,})")
    text = text.mask(whole_thousands, text.str.replace("[.,]", "", regex=True))
    return text.str.replace(GROUPING, "", regex=True).take(places).set_axis(cells.index)


def _has_both_marks(cells: pd.Series) -> bool:
    return all(cells.str.fullmatch(mark).any() for mark in (POINT, COMMA))


def _mark_that_cannot_group(points: pd.Series, commas: pd.Series) -> str:
    """Beside a column with 0.8756, another's 1,192 is over a thousand."""
    may_group = [each.str.fullmatch(MAYBE_THOUSANDS).all() for each in (points, commas)]
    if points.empty or commas.empty or may_group[0] == may_group[1]:
        return ""
    return "," if may_group[0] else "."


def _clear_mark(sheet: Sheet, points: pd.Series, commas: pd.Series, known: str) -> str:
    def first(cells: pd.Series) -> str:
        return f"{cells.iloc[0]!r} (row {cells.index[0]})"

    if len(points) and len(commas):
        raise InputError(
            f"{sheet.path} mixes decimal marks, in {first(points)} and {first(commas)}; use one "
            "kind, and no thousands separators"
        )
    marked = commas if len(commas) or not sheet.expects_decimal_commas else points
    if len(marked) and marked.str.fullmatch(MAYBE_THOUSANDS).all():
        if known:
            return known
        raise InputError(
            f"{sheet.path}: {first(marked)} is ambiguous, as the mark may be a decimal one or "
            "separate thousands; drop thousands separators, or write four decimals"
        )
    return "," if len(commas) else "." if len(points) else ""
