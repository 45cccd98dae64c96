"""Reads dates, and never guesses whether the day or the month comes first."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from harness.data.own.numbers import read_numbers
from harness.data.own.sheet import Sheet
from harness.errors import InputError
from harness.words import MISSING_WORDS

EPOCH = pd.Timestamp(0, tz="UTC")
# pandas reads a year of two digits as one from 1969 to 2068, and people were born before 1969.
DOUBTFUL_YEAR = 2040
SHORT_YEAR = re.compile(r"^(\d{1,2}([-/. ])\w{1,9}\2)(\d\d)\b")
MONTHS = {
    r"(19|20)\d\d-\d\d": "%Y-%m",
    r"(19|20)\d\d/\d\d": "%Y/%m",
    r"\d\d?/\d{4}": "%m/%Y",
    r"[A-Za-z]{3} \d{4}": "%b %Y",
    r"[A-Za-z]{3,9} \d{4}": "%B %Y",
}


class Dates(NamedTuple):
    days: pd.Series  # since 1970, and NaN for a gap
    layout: str


class Times(NamedTuple):
    values: np.ndarray
    are_dates: bool


def read_dates(sheet: Sheet, position: int, known_layout: str = "") -> Dates | None:
    """Read a column as dates, or return None if it holds none."""
    if sheet.frame[position].dtype.kind in "biuf":
        return None
    text = sheet.text(position)
    text = text.mask(text.str.lower().isin(["", *MISSING_WORDS]))
    given, name = text.dropna(), sheet.header[position]
    readings = {
        layout: pd.to_datetime(text, format=layout, errors="coerce", utc=True)
        for layout in (_layouts(given.iloc[0]) if len(given) else [])
    }
    whole = [layout for layout, dates in readings.items() if dates.count() == len(given)]
    whole = [known_layout] if known_layout in whole else whole
    if len(whole) > 1 and not readings[whole[0]].equals(readings[whole[1]]):
        raise InputError(
            f"{sheet.path}: dates such as {given.iloc[0]!r} in {name!r} are ambiguous, as the day "
            "or the month may come first; write them as 2024-03-31"
        )
    if whole and "%y" in whole[0] and (late := readings[whole[0]].dt.year >= DOUBTFUL_YEAR).any():
        raise InputError(
            f"{sheet.at(late.idxmax())}: {text[late.idxmax()]!r} in {name!r} is ambiguous, as it "
            "may be in either century; write all years with four digits"
        )
    if whole:
        return Dates((readings[whole[0]] - EPOCH) / pd.Timedelta(days=1), whole[0])
    best = max(readings.values(), key=pd.Series.count, default=None)
    if best is not None and best.count() > len(given) / 2:
        row = (best.isna() & text.notna()).idxmax()
        raise InputError(
            f"{sheet.at(row)}: {text[row][:40]!r} in {name!r} is not a date like the others; write "
            "them all as 2024-03-31, or declare the column with --categorical-columns"
        )
    return None


def read_times(sheet: Sheet, position: int, may_be_empty: bool = False) -> Times:
    dates = read_dates(sheet, position)
    times = dates.days if dates else read_numbers(sheet, [position]).values[position]
    is_empty = may_be_empty and sheet.text(position).str.lower().isin(["", *MISSING_WORDS])
    if not (known := np.isfinite(times) | is_empty).all():
        raise InputError(
            f"{sheet.at(known.idxmin())} has no time in {sheet.header[position]!r}; give every "
            "row a number, or a date such as 2024-03-31"
        )
    return Times(times.to_numpy(float), dates is not None)


def _layouts(example: str) -> list[str]:
    """List the date formats that fit. pandas guesses only one order, with a year of four digits."""
    if example.isdigit():
        return []
    longer = SHORT_YEAR.sub(r"\g<1>20\3", example)
    year = "%y" if SHORT_YEAR.match(example) else "%Y"
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(longer, dayfirst=first) for first in (False, True)]
    layouts = [each for each in dict.fromkeys(guesses) if each and "%Y" in each and "%d" in each]
    if not layouts:
        return [layout for shape, layout in MONTHS.items() if re.fullmatch(shape, example)]
    if layouts[0].startswith("%Y"):
        return ["ISO8601"]
    return [layout.replace("%Y", year) for layout in layouts]
