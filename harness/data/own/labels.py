"""Numbers the classes, whatever form a graph came in, and refuses labels that look like slips."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.data.dataset import UNLABELLED
from harness.data.own.checks import MISSING_WORDS, named, natural_order
from harness.data.own.limits import require_within
from harness.errors import InputError
from harness.escape import NUMBER

NEGATIVE = re.compile(r"-[1-9]\d*(\.0*)?")


def number_classes(
    texts: pd.Series,
    where: str,
    at: Callable[[int], str],
    unlabelled: list[str] | None,
    notes: list[str],
) -> tuple[np.ndarray, list[str]]:
    """Each node's class number, and the classes' names in order. Empty text is no label."""
    first_rows = {label: row for row, label in texts.drop_duplicates().items() if label}
    notes += named(
        "unlabelled as asked", [label for label in first_rows if label in (unlabelled or ())]
    )
    first_rows = {
        label: row for label, row in first_rows.items() if label not in (unlabelled or ())
    }
    negative = list(filter(NEGATIVE.fullmatch, first_rows))
    if negative and {label.lstrip("+") for label in first_rows} != {"-1", "1"}:
        notes.append(f"the label {negative[0]} means unlabelled")
        first_rows = {label: row for label, row in first_rows.items() if label not in negative}
    classes = sorted(first_rows, key=natural_order)
    require_within(where, "classes", len(classes))
    _refuse_twins(first_rows, at)
    if unlabelled is None:
        _refuse_placeholders(first_rows, at)
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no labels"
        raise InputError(f"{where} has {found}; label nodes of at least two classes")
    numbers = pd.Index(classes).get_indexer(texts)
    return np.where(numbers < 0, UNLABELLED, numbers).astype(np.int64), classes


def _refuse_twins(first_rows: dict[str, int], at: Callable[[int], str]) -> None:
    """`Cat` beside `cat` is far more often a slip than a class."""
    spellings: dict[str, str] = {}
    for label, row in first_rows.items():
        plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        if (twin := spellings.setdefault(plain, label)) != label:
            raise InputError(
                f"{at(row)}: the label {label!r} is ambiguous beside {twin!r} in row "
                f"{first_rows[twin]}; spell them alike if they are one class, or more differently"
            )


def _refuse_placeholders(first_rows: dict[str, int], at: Callable[[int], str]) -> None:
    words = [label for label in first_rows if not NUMBER.match(label)]
    numbers = len(first_rows) - len(words)
    doubtful = [word for word in words if word.casefold() in MISSING_WORDS]
    if numbers > len(words) == 1:
        doubtful = words
    elif not numbers:  # beside "mild" and "severe", "none" is a class
        doubtful = [word for word in doubtful if word.casefold() != "none"]
    if doubtful:
        raise InputError(
            f"{at(first_rows[doubtful[0]])}: the label {doubtful[0]!r} is ambiguous among "
            f"{'numbers' if numbers else 'classes'}; list the labels that are no class with "
            "--unlabelled, or give --unlabelled '' if all are classes"
        )
