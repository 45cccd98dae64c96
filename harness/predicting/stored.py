"""Turns the predictions of a cell's fits into one table, under the user's own ids and labels."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness.escape import file_stem, spreadsheet
from harness.owned_files import write_owned
from harness.results.nodes import PARTS, Nodes
from harness.results.predictions import final_fits, load_names, load_predictions, load_target
from harness.results.read import CellResult, Results
from harness.targets.metrics import SCORES_OF_LABELS

TRAIN, VAL, TEST = (PARTS.index(part) for part in ("train", "val", "test"))
# Predictions with a higher correlation are those of the same nodes.
SAME_NODES = 0.5


class _Mean:
    """Each node's mean over the fits that have a say on it."""

    def __init__(self) -> None:
        self._total, self._count = np.zeros(1), np.zeros(1)

    def add(self, predictions: np.ndarray, has_a_say: np.ndarray) -> None:
        self._total = self._total + has_a_say[:, None] * predictions
        self._count = self._count + has_a_say

    @property
    def is_known(self) -> np.ndarray:
        return self._count > 0

    @property
    def value(self) -> np.ndarray:
        return self._total / self._count.clip(min=1)[:, None]


def averaged(
    results: Results,
    cell: CellResult,
    split: int | None,
    nodes: Nodes | None,
    of_another_graph: Iterable[np.ndarray] | None = None,
    places: np.ndarray | None = None,
) -> pd.DataFrame:
    """Average the fits' predictions, calibrated on validation nodes, and derive `label`.

    Without a `split`, no fit has a say on a node of the run's graph that it trained or stopped on.
    `places` say where the run's nodes are in the other graph, with -1 for any that left.
    """
    target, others = load_target(results, cell.dataset), iter(of_another_graph or ())
    # Where the table scored the labels, they stay those that it scored.
    keeps_labels = results.manifest.datasets[cell.dataset].metric in SCORES_OF_LABELS
    calibration_of = partial(target.calibration, with_biases=not keeps_labels)
    predicted, validated, thresholds = _Mean(), _Mean(), None
    for key, fit in final_fits(results, cell, split).items():
        own = load_predictions(results, key)
        predictions = own if of_another_graph is None else next(others)
        has_a_say = np.ones(len(predictions), bool)
        if places is not None:
            own = _as_in_the_later_graph(own, predictions, places)
        if nodes:
            is_val = nodes.parts[fit.split] == VAL
            calibrated = calibration_of(own[is_val], nodes.labels[is_val])
            predictions = calibrated(predictions)
            validated.add(calibrated(own), is_val)
            if of_another_graph is None and split is None:
                has_a_say = ~np.isin(nodes.parts[fit.split], (TRAIN, VAL))
        predicted.add(predictions, has_a_say)
    mean = predicted.value
    if nodes:  # a mean of calibrated fits that disagree is too modest, and is calibrated again
        guessed, true = validated.value[validated.is_known], nodes.labels[validated.is_known]
        calibrated = calibration_of(guessed, true)
        mean = calibrated(mean)
        thresholds = None if keeps_labels else target.thresholds(calibrated(guessed), true)
    frame = pd.DataFrame(target.columns(mean, thresholds))
    return frame.where(np.broadcast_to(predicted.is_known[:, None], frame.shape))


def _as_in_the_later_graph(own: np.ndarray, later: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the old nodes' predictions, from the later graph for those that are in it.

    More edges shift all of a model's scores, and a calibration on the old graph would miss that.
    Another graph may use the same ids for other nodes, whose predictions then do not agree.
    """
    is_there = places >= 0
    before, now = own[is_there], later[places[is_there]]
    before, centred = (x - x.sum(axis=0) / max(len(x), 1) for x in (before, now))
    if (before * centred).sum() <= SAME_NODES * np.linalg.norm(before) * np.linalg.norm(centred):
        return own
    updated = own.astype(float)
    updated[is_there] = now
    return updated


def stored_predictions(
    results: Results, cell: CellResult, split: int | None, nodes: Nodes | None
) -> pd.DataFrame:
    frame = averaged(results, cell, split, nodes)
    frame.insert(0, "id", load_names(results, cell.dataset).nodes)
    if nodes:
        frame["true_label"] = load_target(results, cell.dataset).shown(nodes.labels)
        parts = nodes.parts[[fit.split for fit in final_fits(results, cell, split).values()]]
        kinds = (TEST, TRAIN, VAL)
        found = [(parts == kind).any(axis=0) for kind in kinds]
        frame["part"] = np.select(found, [PARTS[kind] for kind in kinds], "")
    return frame


def write_predictions(frame: pd.DataFrame, folder: Path, title: str, out: Path | None) -> Path:
    """Write the CSV file to `out`, or else under `title` in the results folder."""
    texts = frame.select_dtypes(exclude="number").map(spreadsheet, na_action="ignore")
    chances = frame.filter(regex="^p_").map("{:.6g}".format, na_action="ignore")
    content = frame.assign(**texts, **chances).to_csv(index=False, lineterminator="\n")
    path = out.expanduser() if out else folder / "predictions" / f"{file_stem(title)}.csv"
    write_owned(path.parent, {path.name: content}, from_older_release=out is None)
    return path
