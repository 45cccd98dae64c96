"""How the score moves as one setting of the suite's reference row is varied."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from harness.reports.figures.canvas import panels
from harness.results.read import CellResult, Results


def sensitivity(results: Results) -> Figure | None:
    """The test score as one setting is varied."""
    sweeps = {name: _sweep(results, name) for name in results.manifest.study.sweeps}
    sweeps = {name: frame for name, frame in sweeps.items() if frame.value.nunique() > 1}
    if not sweeps:
        return None
    figure, axes = panels(len(sweeps), len(sweeps))
    datasets = list(results.manifest.datasets)
    for axis, (name, frame) in zip(axes, sweeps.items(), strict=True):
        sns.pointplot(
            frame,
            x="value",
            y="test",
            hue="dataset",
            hue_order=datasets,
            errorbar="sd",
            dodge=0.2 if len(datasets) > 1 else False,
            legend=axis is axes[0],
            ax=axis,
        )
        axis.set(xlabel=name, ylabel="test score, mean ± std")
    return figure


def _sweep(results: Results, name: str) -> pd.DataFrame:
    """Return the cells that pin `name`, and pin all else as the reference does."""
    rows = []
    for cell in results.complete():
        reference = results.cells.get((results.manifest.reference or "", cell.dataset))
        own = _pinned(cell)
        if name in own and reference and own | {name: None} == _pinned(reference) | {name: None}:
            rows += [(cell.dataset, own[name], score) for score in cell.scores]
    return pd.DataFrame(rows, columns=["dataset", "value", "test"])


def _pinned(cell: CellResult) -> dict[str, Any]:
    """Return the settings that no search has changed. A single trial changes none."""
    if not cell.searches or cell.cell is None:
        return {}
    searched = cell.cell.space if len(cell.searches[0].trials) > 1 else {}
    return {name: x for name, x in cell.searches[0].settings.items() if name not in searched}
