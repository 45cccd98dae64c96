"""Finds the rows in which one setting of the suite's reference is varied."""

from typing import Any

import pandas as pd

from harness.results.read import CellResult, Results


def sweeps(results: Results) -> dict[tuple[str, str], pd.DataFrame]:
    """Return each split's `test` score at each `value`, by setting and dataset."""
    return {
        (name, dataset): points
        for name in results.manifest.study.sweeps
        for dataset, points in _sweep(results, name).groupby("dataset", sort=False)
        if points.value.nunique() > 1
    }


def _sweep(results: Results, name: str) -> pd.DataFrame:
    """Return the scores of that sweep's rows, and of any that differ from the reference in it."""
    rows = []
    for cell in results.complete():
        reference = results.cells.get((results.manifest.reference or "", cell.dataset))
        own, swept = _pinned(cell), results.manifest.rows[cell.row].swept
        if name not in own or reference is None or results.manifest.rows[cell.row].without:
            continue
        is_alike = own | {name: None} == _pinned(reference) | {name: None}
        if swept == name or (is_alike and not swept):
            rows += [(cell.dataset, own[name], score) for score in cell.scores]
    return pd.DataFrame(rows, columns=["dataset", "value", "test"])


def _pinned(cell: CellResult) -> dict[str, Any]:
    """Return the settings that no search has changed. A single trial changes none."""
    if not cell.searches or cell.cell is None:
        return {}
    searched = cell.cell.space if len(cell.searches[0].trials) > 1 else {}
    return {name: x for name, x in cell.searches[0].settings.items() if name not in searched}
