"""Finds which kind of target a user's labels are, whatever form the graph came in."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.errors import InputError, unknown
from harness.study.columns import Columns
from harness.targets import CLASSIFICATION, TARGETS, Target
from harness.targets.base import GivenLabels
from harness.words import named

YES_AND_NO = dict.fromkeys(("yes", "y", "t"), 1) | dict.fromkeys(("no", "n", "f"), 0)


def read_labels(
    texts: pd.DataFrame,
    as_numbers: Callable[[], np.ndarray],
    where: str,
    columns: Columns,
    notes: list[str],
    in_a_split: np.ndarray | None,
) -> tuple[np.ndarray, Target]:
    """Read the labels and infer their task. `texts` has the label columns, by heading."""
    unlabelled = columns.unlabelled
    if columns.unlabelled_if_empty:
        unlabelled = ["", *(unlabelled or ())]
    listed = _spellings([label for label in unlabelled or () if label], texts)
    notes += named("unlabelled as asked", listed)

    def numbers() -> np.ndarray:
        found = as_numbers()
        if texts.shape[1] == 1 or not np.isnan(found).any():
            return found
        answers = texts.apply(lambda column: column.str.lower().map(YES_AND_NO))
        return np.where(np.isnan(found), answers.to_numpy(float), found)

    is_gap, first = texts.isin(["", *listed]).to_numpy(), texts.iloc[:, 0]
    given = GivenLabels(list(texts), first, is_gap, numbers, where, unlabelled, notes, in_a_split)
    if (task := columns.task or _task_shown_by(given)) not in TARGETS:
        raise unknown("task", task, TARGETS)
    labels, names = TARGETS[task].read(given)
    return labels, TARGETS[task](names)


def _spellings(labels: list[str], texts: pd.DataFrame) -> list[str]:
    """Return the texts that are one of `labels`. A number may be written as -1, -1.0 or -1,00."""

    def plain(text: str) -> str:
        return re.sub(r"(?<=\d)[.,]0{1,2}$|(?<=\d)\.0+$", "", text.replace("\N{MINUS SIGN}", "-"))

    wanted = set(map(plain, labels))
    return [x for x in pd.unique(texts.to_numpy().ravel()) if plain(x) in wanted] if wanted else []


def _task_shown_by(given: GivenLabels) -> str:
    for task, kind in TARGETS.items():
        if (sign := kind.sign_in(given)) and sign.is_sure:
            return task
        if sign:
            raise InputError(
                f"{given.where}: the labels are ambiguous, as they hold {sign.what}; say what they "
                f"are with --task {task} or --task {CLASSIFICATION}"
            )
    return CLASSIFICATION
