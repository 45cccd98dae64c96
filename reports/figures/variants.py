"""How the score moves with fewer training labels, noisy edges, homophily and the budget."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from harness.reports.figures.canvas import model_legend, paper_panels, plot_models, score_label
from harness.results.read import Results
from harness.results.records import DatasetInfo

AXES = {
    "label_share": "training labels kept (%)",
    "edge_noise": "edges moved (%)",
    "homophily": "edges within a class (%)",
    "budget": "trials for each model",
}


def robustness(results: Results) -> Figure | None:
    """The test score as the labels or the edges change. Every model is tuned again at each point,
    and bands span one standard deviation over splits.
    """
    return _sweeps(results, "label_share", "edge_noise", "homophily")


def budgets(results: Results) -> Figure | None:
    """The test score after a search with each number of trials, with one standard deviation."""
    return _sweeps(results, "budget")


def _sweeps(results: Results, *kinds: str) -> Figure | None:
    datasets, sweeps = results.manifest.datasets, dict[tuple[str, str], list[str]]()
    for name, data in datasets.items():
        if (variant := data.variant) and variant.kind in kinds:
            sweeps.setdefault((variant.of, variant.kind), [variant.of]).append(name)
    if not sweeps:
        return None
    figure, axes = paper_panels(len(sweeps))
    for axis, ((dataset, kind), names) in zip(axes, sweeps.items(), strict=True):
        cells = [cell for cell in results.complete() if cell.dataset in names]
        points = [(c.row, _place(datasets[c.dataset], kind), x) for c in cells for x in c.scores]
        plot_models(axis, results, points, markers=False)
        ylabel = score_label(results, names[-1], "test")
        axis.set(title=dataset, xlabel=AXES[kind], ylabel=ylabel)
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    model_legend(figure, results, {cell.row for cell in results.complete()}, markers=False)
    return figure


def _place(data: DatasetInfo, kind: str) -> float:
    """Return where a variant, or the dataset itself, lies on the axis of that kind."""
    if kind == "budget":
        return data.trials
    if data.variant:
        return 100 * data.variant.amount
    return 100 if kind == "label_share" else 0
