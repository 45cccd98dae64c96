"""Reads the stored predictions of a cell."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.errors import InputError, ResultsError
from harness.results.layout import read_record
from harness.results.read import CellResult, Results
from harness.results.records import Names

REPAIR = "repeat the `run` command, which computes only what is missing"


def load_names(results: Results, dataset: str) -> Names:
    if (names := read_record(Names, path := results.layout.names(dataset), [])) is None:
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}")
    return names


def load_probabilities(
    results: Results, cell: CellResult, split: int | None
) -> Iterator[np.ndarray]:
    """Those of each final fit, in the order of `cell.fits`, or of one split's."""
    return (_load(results.layout.probabilities(key)) for key in final_keys(results, cell, split))


def final_keys(results: Results, cell: CellResult, split: int | None) -> list[str]:
    where = f"{cell.row} on {cell.dataset}"
    if not cell.complete:
        reason = f" ({cell.reason})" if cell.reason else ""
        raise ResultsError(f"{where} has no predictions: {cell.state}{reason}; {REPAIR}")
    if cell.origin == "copied":
        raise ResultsError(
            f"{where} was copied from a snapshot, which holds no predictions; "
            f"repeat the `run --from` command with --models {cell.row}"
        )
    splits = results.manifest.datasets[cell.dataset].splits
    if split is not None and not 0 <= split < splits:
        raise InputError(f"there is no split {split}; choose from 0 to {splits - 1}")
    keys = [key for search in cell.searches for key in search.finals]
    return keys if split is None else keys[split::splits]


def _load(path: Path) -> np.ndarray:
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}") from None
