"""Finds which kind of target a user's labels are, whatever form the graph came in."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.errors import InputError, unknown
from harness.study.columns import Columns
from harness.targets import CLASSIFICATION, TARGETS, Target
from harness.targets.base import GivenLabels
from harness.words import named


def read_labels(
    texts: pd.DataFrame,
    as_numbers: Callable[[], np.ndarray],
    where: str,
    columns: Columns,
    notes: list[str],
) -> tuple[np.ndarray, Target]:
    """`texts` has the label columns under their headings, and is empty where a cell is."""
    listed = [label for label in columns.unlabelled or () if label]
    notes += named("unlabelled as asked", [x for x in listed if texts.isin([x]).any(axis=None)])
    is_gap = texts.isin(["", *listed]).to_numpy()
    given = GivenLabels(
        list(texts.columns), texts.iloc[:, 0], is_gap, as_numbers, where, columns.unlabelled, notes
    )
    if (task := columns.task or _task_shown_by(given)) not in TARGETS:
        raise unknown("task", task, TARGETS)
    labels, names = TARGETS[task].read(given)
    if len(given.headings) > 1 and labels.shape[1:] != (len(given.headings),):
        raise InputError(f"{where} has several columns of labels, and {task} takes one; name it")
    return labels, TARGETS[task](names)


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
