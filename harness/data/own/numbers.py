"""Reads feature values, with a decimal point or a decimal comma, and never guesses which."""

import math
import re

from harness.data.own.sheet import Sheet
from harness.errors import InputError

LARGEST = 3.4e38  # in float32
WORDS = {"true": 1.0, "false": 0.0}
MARKS = {".": "point", ",": "comma"}
# 1,234 and 1.234 are each a thousand in one country and about one in another.
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),  # noqa: RUF001
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),  # noqa: RUF001
}


def decimal_mark(sheet: Sheet, columns: list[int]) -> str:
    """The one mark that the file's unambiguous numbers use."""
    proofs: dict[str, str] = {}
    doubts: dict[str, str] = {}
    seen: set[str] = set()
    for line, cells in sheet.rows():
        for text in [cells[k] for k in columns if cells[k] not in seen]:
            if len(seen) < 10_000:  # one-hot files repeat a few values millions of times
                seen.add(text)
            for mark in MARKS:
                if mark in text and (kind := _evidence(text, mark)):
                    (proofs if kind == "proof" else doubts).setdefault(
                        mark, f"{text!r} (row {line})"
                    )
    if len(proofs) > 1:
        raise InputError(
            f"{sheet.path} mixes decimal marks, in {' and '.join(proofs.values())}; use one kind"
        )
    if proofs:
        return next(iter(proofs))
    if "," in doubts or (doubts and sheet.delimiter == ";"):
        raise InputError(
            f"{sheet.path}: {next(iter(doubts.values()))} is ambiguous, as the mark may be a "
            "decimal one or separate thousands; drop thousands separators, or write four decimals"
        )
    return "."


def parse(text: str, mark: str) -> float | None:
    """None for anything but a finite number."""
    plain = text.replace("\N{MINUS SIGN}", "-")
    if GROUPED[mark].fullmatch(plain):
        plain = re.sub(rf"[^\d{mark}+-]", "", plain)
    try:
        value = math.nan if "_" in plain else float(plain.replace(mark, "."))
    except ValueError:
        return WORDS.get(text.lower())
    return value if abs(value) <= LARGEST else None


def _evidence(text: str, mark: str) -> str | None:
    if MAYBE_THOUSANDS.fullmatch(text.replace("\N{MINUS SIGN}", "-")):
        return "doubt"
    is_last = text.rfind(mark) == max(map(text.rfind, MARKS)) and text.count(mark) == 1
    return "proof" if is_last and parse(text, mark) is not None else None
