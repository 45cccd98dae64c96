"""Writes the stored predictions of a cell under the user's own ids and labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.escape import file_stem, spreadsheet
from harness.files import write_atomically
from harness.results.lookup import find_column, find_row
from harness.results.nodes import PARTS, load_nodes
from harness.results.predictions import load_names, load_probabilities
from harness.results.read import load_results


def write_predictions(
    folder: Path, model: str, dataset: str, split: int | None, out: Path | None
) -> Path:
    results = load_results(folder)
    cell = results.cells[find_row(results, model), find_column(results, dataset)]
    probabilities = np.mean(list(load_probabilities(results, cell, split)), axis=0)
    names, data = load_names(results, cell.dataset), results.manifest.datasets[cell.dataset]
    classes = np.array([*map(spreadsheet, names.classes), ""])  # the last is that of -1
    frame = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in names.classes])
    frame.insert(0, "id", list(map(spreadsheet, names.nodes)))
    frame.insert(1, "label", classes[probabilities.argmax(axis=1)])
    if nodes := load_nodes(results.layout, data.hash):
        frame["true_label"] = classes[nodes.labels]
        frame["part"] = _parts(
            nodes.parts[: data.splits] if split is None else nodes.parts[[split]]
        )
    stem = file_stem(f"{cell.row}-{cell.dataset}")
    out = out.expanduser() if out else results.layout.folder / "predictions" / f"{stem}.csv"
    write_atomically(out, frame.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
    return out


def _parts(parts: np.ndarray) -> np.ndarray:
    """A node's part, or "mixed" if the splits differ."""
    return np.where((parts == parts[0]).all(axis=0), np.array(PARTS)[parts[0]], "mixed")
