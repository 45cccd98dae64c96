"""How the score moves with fewer training labels, and with noisy edges."""

from statistics import fmean

from matplotlib.figure import Figure

from harness.reports.figures.canvas import model_legend, panels, plot_models, score_label
from harness.results.read import Results

# Each kind of variant's axis, and where on it the dataset itself lies.
AXES = {"label_share": ("training labels kept (%)", 1.0), "edge_noise": ("edges moved (%)", 0.0)}


def robustness(results: Results) -> Figure | None:
    """The mean test score with a share of the training labels, and with edges moved at random."""
    sweeps: dict[tuple[str, str], dict[str, float]] = {}
    for name, data in results.manifest.datasets.items():
        if data.variant and data.variant.kind in AXES:
            variant = data.variant
            itself = {variant.of: AXES[variant.kind][1]}
            sweeps.setdefault((variant.of, variant.kind), itself)[name] = variant.amount
    if not sweeps:
        return None
    figure, axes = panels(len(sweeps), 4)
    for axis, ((dataset, kind), amounts) in zip(axes, sweeps.items(), strict=True):
        cells = [cell for cell in results.complete() if cell.dataset in amounts]
        points = sorted((c.row, 100 * amounts[c.dataset], fmean(c.scores)) for c in cells)
        plot_models(axis, results, points, markers=False)
        axis.set(
            title=dataset, xlabel=AXES[kind][0], ylabel=score_label(results, dataset, "mean test")
        )
    model_legend(figure, results, {cell.row for cell in results.complete()}, markers=False)
    return figure
