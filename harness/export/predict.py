"""Predictions under the user's own ids and labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.escape import file_stem, spreadsheet
from harness.owned_files import write_owned
from harness.results.nodes import PARTS, load_nodes
from harness.results.predictions import load_names, load_probabilities
from harness.results.read import CellResult, Results

TEXT_COLUMNS = ("id", "label", "true_label")


def predictions_frame(
    ids: list[str], classes: list[str], probabilities: np.ndarray
) -> pd.DataFrame:
    frame = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    frame.insert(0, "id", ids)
    frame.insert(1, "label", np.array(classes)[probabilities.argmax(axis=1)])
    return frame


def stored_predictions(results: Results, cell: CellResult, split: int | None) -> pd.DataFrame:
    probabilities = np.mean(list(load_probabilities(results, cell, split)), axis=0)
    names, data = load_names(results, cell.dataset), results.manifest.datasets[cell.dataset]
    frame = predictions_frame(names.nodes, names.classes, probabilities)
    if nodes := load_nodes(results.layout, data.hash):
        frame["true_label"] = np.array([*names.classes, ""])[nodes.labels]  # the last is that of -1
        parts = nodes.parts[: data.splits] if split is None else nodes.parts[[split]]
        is_same = (parts == parts[0]).all(axis=0)
        frame["part"] = np.where(is_same, np.array(PARTS)[parts[0]], "mixed")
    return frame


def write_predictions(frame: pd.DataFrame, folder: Path, title: str, out: Path | None) -> Path:
    """`title` names the file within the results folder, unless `out` is given."""
    texts = {name: frame[name].map(spreadsheet) for name in TEXT_COLUMNS if name in frame}
    content = frame.assign(**texts).to_csv(index=False, float_format="%.6g", lineterminator="\n")
    path = out.expanduser() if out else folder / "predictions" / f"{file_stem(title)}.csv"
    write_owned(path.parent, {path.name: content}, from_older_release=out is None)
    return path
