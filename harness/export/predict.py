"""Writes the stored predictions of a cell under the user's own ids and labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import InputError, ResultsError
from harness.escape import file_stem, spreadsheet
from harness.files import write_atomically
from harness.results.layout import read_record
from harness.results.lookup import find_column, find_row
from harness.results.read import CellResult, Results, load_results
from harness.results.records import Names

REPAIR = "repeat the `run` command, which computes only what is missing"


def write_predictions(
    folder: Path, model: str, dataset: str, split: int | None, out: Path | None
) -> Path:
    results = load_results(folder)
    cell = _find_cell(results, model, dataset)
    path = results.layout.names(cell.dataset)
    if (names := read_record(Names, path, [])) is None:
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}")
    probabilities = np.mean([_load(path) for path in _stored(results, cell, split)], axis=0)
    classes = np.array(list(map(spreadsheet, names.classes)))
    frame = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in names.classes])
    frame.insert(0, "id", list(map(spreadsheet, names.nodes)))
    frame.insert(1, "label", classes[probabilities.argmax(axis=1)])
    stem = file_stem(f"{cell.row}-{cell.dataset}")
    out = out.expanduser() if out else results.layout.folder / "predictions" / f"{stem}.csv"
    write_atomically(out, frame.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
    return out


def _find_cell(results: Results, model: str, dataset: str) -> CellResult:
    row, column = find_row(results, model), find_column(results, dataset)
    cell = results.cells[row, column]
    if not cell.complete:
        reason = f" ({cell.reason})" if cell.reason else ""
        raise ResultsError(f"{row} on {column} has no predictions: {cell.state}{reason}; {REPAIR}")
    if cell.origin == "copied":
        raise ResultsError(
            f"{row} on {column} was copied from a snapshot, which holds no predictions; "
            f"repeat the `run --from` command with --models {row}"
        )
    return cell


def _stored(results: Results, cell: CellResult, split: int | None) -> list[Path]:
    splits = results.manifest.datasets[cell.dataset].splits
    if split is not None and not 0 <= split < splits:
        raise InputError(f"there is no split {split}; choose from 0 to {splits - 1}")
    paths = [results.layout.probabilities(key) for search in cell.searches for key in search.finals]
    return paths if split is None else paths[split::splits]


def _load(path: Path) -> np.ndarray:
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}") from None
