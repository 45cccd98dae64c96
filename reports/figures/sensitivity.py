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
    """The cells whose settings differ from the reference's in `name` at most."""
    rows = []
    for cell in results.complete():
        reference = results.cells.get((results.manifest.reference or "", cell.dataset))
        own = _settings(cell)
        if name in own and reference and own | {name: None} == _settings(reference) | {name: None}:
            rows += [(cell.dataset, own[name], score) for score in cell.scores]
    return pd.DataFrame(rows, columns=["dataset", "value", "test"])


def _settings(cell: CellResult) -> dict[str, Any]:
    return cell.searches[0].settings if cell.searches else {}
