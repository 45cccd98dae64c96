"""Reads the stored predictions of a cell."""

import numpy as np

from harness.errors import InputError, ResultsError
from harness.results.layout import read_record
from harness.results.nodes import Nodes, load_nodes
from harness.results.read import CellResult, Results
from harness.results.records import Fit, Names
from harness.targets import TARGETS, Target

REPAIR = "repeat the `run` command, which computes only what is missing"


def load_names(results: Results, dataset: str) -> Names:
    if (names := read_record(Names, path := results.layout.names(dataset), [])) is None:
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}")
    return names


def load_target(results: Results, dataset: str) -> Target:
    return TARGETS[results.manifest.datasets[dataset].task](load_names(results, dataset).classes)


def stored_nodes(results: Results, dataset: str) -> Nodes | None:
    """Load the labels and parts, or None in a folder of the first release, which kept none."""
    data_hash = results.manifest.datasets[dataset].hash
    nodes, path = load_nodes(results.layout, data_hash), results.layout.nodes(data_hash)
    if nodes is None and (path.exists() or not results.manifest.study.is_retired):
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}")
    return nodes


def final_fits(results: Results, cell: CellResult, split: int | None) -> dict[str, Fit]:
    """Return the selected fits of every split, or of one, by key."""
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
    return {k: fit for k, fit in zip(keys, cell.fits, strict=True) if split in (None, fit.split)}


def load_predictions(results: Results, key: str) -> np.ndarray:
    try:
        return np.load(path := results.layout.predictions(key))
    except (OSError, ValueError, EOFError):
        raise ResultsError(f"{path} is missing or damaged; {REPAIR}") from None
