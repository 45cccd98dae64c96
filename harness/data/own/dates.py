"""Reads dates, and never guesses whether the day or the month comes first."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from harness.data.own.checks import MISSING_WORDS
from harness.data.own.numbers import as_numbers
from harness.data.own.sheet import Sheet
from harness.errors import InputError

EPOCH = pd.Timestamp(0, tz="UTC")


def as_days(sheet: Sheet, position: int) -> pd.Series | None:
    """Days since 1970, and NaN for a gap. None if the column does not hold dates."""
    if sheet.frame[position].dtype.kind in "biuf":
        return None
    text = sheet.text(position)
    text = text.mask(text.str.lower().isin(["", *MISSING_WORDS]))
    given = text.dropna()
    layouts = _layouts(given.iloc[0]) if len(given) else []
    readings = [pd.to_datetime(text, format=each, errors="coerce", utc=True) for each in layouts]
    whole = [dates for dates in readings if dates.count() == len(given)]
    name = sheet.header[position]
    if len(whole) > 1 and not whole[0].equals(whole[1]):
        raise InputError(
            f"{sheet.path}: dates such as {given.iloc[0]!r} in {name!r} are ambiguous, as the day "
            "or the month may come first; write them as 2024-03-31"
        )
    if whole:
        return (whole[0] - EPOCH) / pd.Timedelta(days=1)
    best = max(readings, key=pd.Series.count, default=None)
    if best is not None and best.count() > len(given) / 2:
        row = (best.isna() & text.notna()).idxmax()
        raise InputError(
            f"{sheet.at(row)}: {text[row][:40]!r} in {name!r} is not a date like the others; write "
            "them all as 2024-03-31, or declare the column with --categorical-columns"
        )
    return None


def read_times(sheet: Sheet, position: int) -> np.ndarray:
    times = as_days(sheet, position)
    if times is None:
        times = as_numbers(sheet, [position])[position]
    if not (known := np.isfinite(times)).all():
        raise InputError(
            f"{sheet.at(known.idxmin())} has no time in {sheet.header[position]!r}; give every "
            "node a number, or a date such as 2024-03-31"
        )
    return times.to_numpy(float)


def _layouts(example: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    layouts = [each for each in dict.fromkeys(guesses) if each and "%Y" in each and "%d" in each]
    if example.isdigit():
        return []
    return ["ISO8601"] if layouts and layouts[0].startswith("%Y") else layouts
