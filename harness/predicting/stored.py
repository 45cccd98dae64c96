"""Turns the predictions of a cell's fits into one table, under the user's own ids and labels."""

from collections.abc import Iterable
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


def averaged(
    results: Results,
    cell: CellResult,
    split: int | None,
    nodes: Nodes | None,
    of_another_graph: Iterable[np.ndarray] | None = None,
) -> pd.DataFrame:
    """`label` and the target's other columns. Each fit is calibrated on its validation nodes.

    Without a `split`, no fit has a say on a node of the run's graph that it trained or stopped on.
    """
    target, others = load_target(results, cell.dataset), iter(of_another_graph or ())
    # Where the table scored the labels, they stay those that it scored.
    keeps_labels = results.manifest.datasets[cell.dataset].metric in SCORES_OF_LABELS
    total, count, validated = np.zeros(1), np.zeros(1), []
    for key, fit in final_fits(results, cell, split).items():
        own = load_predictions(results, key)
        predictions = own if of_another_graph is None else next(others)
        has_a_say = np.ones((len(predictions), 1), bool)
        if nodes:
            parts = nodes.parts[fit.split]
            guessed, true = own[parts == VAL], nodes.labels[parts == VAL]
            calibrated = target.calibration(guessed, true, with_biases=not keeps_labels)
            validated.append((calibrated(guessed), true))
            predictions = calibrated(predictions)
            if of_another_graph is None and split is None:
                has_a_say = ~np.isin(parts[:, None], (TRAIN, VAL))
        total, count = total + has_a_say * predictions, count + has_a_say
    thresholds = None
    if validated and not keeps_labels:
        thresholds = target.thresholds(*map(np.concatenate, zip(*validated, strict=True)))
    frame = pd.DataFrame(target.columns(total / count.clip(min=1), thresholds))
    return frame.where(np.broadcast_to(count > 0, frame.shape))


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
    """`title` names the file within the results folder, unless `out` is given."""
    texts = frame.select_dtypes(exclude="number").map(spreadsheet, na_action="ignore")
    chances = frame.filter(regex="^p_").map("{:.6g}".format, na_action="ignore")
    content = frame.assign(**texts, **chances).to_csv(index=False, lineterminator="\n")
    path = out.expanduser() if out else folder / "predictions" / f"{file_stem(title)}.csv"
    write_owned(path.parent, {path.name: content}, from_older_release=out is None)
    return path
