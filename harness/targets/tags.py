"""Reads a column of tags, however a spreadsheet, a database or Python has written each list."""

import re
from collections import Counter

import numpy as np

from harness.errors import InputError
from harness.limits import require_within
from harness.targets.base import GivenLabels
from harness.targets.unknown import means_unknown
from harness.words import MISSING_WORDS, natural_order, plainly

# Such as [...], {...}, (...) or frozenset({...}).
BRACKETED = re.compile(
    r"(?:set|frozenset|array|list)?[\[{(]+(.*?)[\]})](?:, dtype=[^)]*)?\)?", re.S
)
NUMPY_TEXT = re.compile(r"np\.\w+\(([^)]*)\)")
# A tag in either kind of quotes, or else all up to the next separator.
TAG = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^;|,]+))""")
ANSWERS = "give --unlabelled-if-empty if so, or --unlabelled '' if such a node has no tag"


def tags_in(text: str) -> list[str]:
    if bracketed := BRACKETED.fullmatch(text):
        text = NUMPY_TEXT.sub(r"\1", bracketed[1])
        if re.fullmatch(r"[\d\s]*", text):  # NumPy puts only spaces between numbers
            return text.split()
    return [tag for parts in TAG.findall(text) if (tag := "".join(parts).strip())]


def read_tags(given: GivenLabels) -> tuple[np.ndarray, list[str]]:
    """Return a column for each tag. `Python` beside `python` gets the commoner spelling."""
    is_gap = _unlabelled_rows(given)
    codes, texts = given.texts.mask(is_gap, "").factorize()
    tags, uses = list(map(tags_in, texts)), Counter[str]()
    for each, count in zip(tags, np.bincount(codes), strict=True):
        uses.update(dict.fromkeys(each, count))
    usual = {plainly(tag): tag for tag in sorted(uses, key=lambda tag: (uses[tag], tag))}
    names = sorted(usual.values(), key=natural_order)
    require_within(given.where, "classes", len(names))
    if not names:
        raise InputError(f"{given.where} has no labels; give each node its tags, as in a;b")
    columns = {plainly(name): column for column, name in enumerate(names)}
    by_text = np.zeros((len(texts), len(names)), np.float32)
    for row, each in zip(by_text, tags, strict=True):
        row[[columns[plainly(tag)] for tag in each]] = 1
    labels = by_text[codes]
    labels[is_gap] = np.nan
    return labels, names


def _unlabelled_rows(given: GivenLabels) -> np.ndarray:
    is_empty = (given.texts == "").to_numpy()
    if given.unlabelled is not None:
        return given.is_gap[:, 0] & (~is_empty | ("" in given.unlabelled))
    is_gap = np.zeros(len(is_empty), bool)
    for word in sorted({x for x in given.texts.unique() if x.casefold() in MISSING_WORDS}):
        rows = (given.texts == word).to_numpy()
        answers = f"give --unlabelled {word!r} if it does, or --unlabelled '' if it is a tag"
        is_gap |= rows & means_unknown(given, rows, f"the label {word!r}", answers)
    if not is_empty.any():
        return is_gap
    if any(text and not tags_in(text) for text in given.texts.unique()):
        given.notes.append("an empty cell means unlabelled, as other nodes have an empty list")
        return is_gap | is_empty
    return is_gap | (is_empty & means_unknown(given, is_empty, "an empty cell of tags", ANSWERS))
