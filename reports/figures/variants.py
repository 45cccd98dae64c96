"""How the score moves with fewer training labels, with noisy edges, and with the budget."""

from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from harness.reports.figures.canvas import model_legend, panels, plot_models, score_label
from harness.results.read import Results
from harness.results.records import DatasetInfo

AXES = {
    "label_share": "training labels kept (%)",
    "edge_noise": "edges moved (%)",
    "budget": "trials for each model",
}


def robustness(results: Results) -> Figure | None:
    """The mean test score with a share of the training labels, and with edges moved at random."""
    return _sweeps(results, "label_share", "edge_noise")


def budgets(results: Results) -> Figure | None:
    """The mean test score after a whole search with each number of trials."""
    return _sweeps(results, "budget")


def _sweeps(results: Results, *kinds: str) -> Figure | None:
    datasets, sweeps = results.manifest.datasets, dict[tuple[str, str], list[str]]()
    for name, data in datasets.items():
        if (variant := data.variant) and variant.kind in kinds:
            sweeps.setdefault((variant.of, variant.kind), [variant.of]).append(name)
    if not sweeps:
        return None
    figure, axes = panels(len(sweeps), 4)
    for axis, ((dataset, kind), names) in zip(axes, sweeps.items(), strict=True):
        cells = [cell for cell in results.complete() if cell.dataset in names]
        points = sorted((c.row, _place(datasets[c.dataset], kind), fmean(c.scores)) for c in cells)
        plot_models(axis, results, points, markers=False)
        ylabel = score_label(results, dataset, "mean test")
        axis.set(title=dataset, xlabel=AXES[kind], ylabel=ylabel)
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    model_legend(figure, results, {cell.row for cell in results.complete()}, markers=False)
    return figure


def _place(data: DatasetInfo, kind: str) -> float:
    """On the axis of that kind of variant, for a variant or for the dataset itself."""
    if kind == "budget":
        return data.trials
    if data.variant:
        return 100 * data.variant.amount
    return 100 if kind == "label_share" else 0
