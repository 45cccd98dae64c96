"""How the score moves as one setting of the suite's reference row is varied."""

from statistics import fmean

import pandas as pd
from matplotlib.figure import Figure

from harness.reports.figures.canvas import paper_panels, plot_band, score_label
from harness.reports.sweeps import sweeps
from harness.results.read import Results


def sensitivity(results: Results) -> Figure | None:
    """The test score with one hyperparameter fixed at each value. Bands span one standard
    deviation over splits, and the dashed line is the model of the main table.
    """
    if not (found := sweeps(results)):
        return None
    figure, axes = paper_panels(len(found))
    for axis, ((name, dataset), points) in zip(axes, found.items(), strict=True):
        values = list(points.value.unique())
        values = sorted(values) if pd.api.types.is_numeric_dtype(points.value) else values
        # Evenly spaced, which suits both a logarithmic sweep and a list of choices.
        plot_band(axis, points.value.map(values.index), points.test, marker="o", markersize=3)
        if (reference := results.cells[results.manifest.reference or "", dataset]).complete:
            axis.axhline(fmean(reference.scores), color="grey", linestyle="--", linewidth=1)
        axis.set_xticks(
            range(len(values)), [f"{x:g}" if isinstance(x, float) else str(x) for x in values]
        )
        axis.set(title=dataset, xlabel=name, ylabel=score_label(results, dataset, "test"))
    return figure
