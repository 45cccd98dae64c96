"""Whether more tuning would change the order."""

from statistics import fmean

from matplotlib.figure import Figure

from harness.reports.figures.canvas import model_legend, panels, plot_models, score_label
from harness.results.read import Results


def budgets(results: Results) -> Figure | None:
    """The mean test score after a whole search with each number of trials."""
    datasets, columns = results.manifest.datasets, dict[str, list[str]]()
    for name, data in datasets.items():
        if data.variant and data.variant.kind == "budget":
            columns.setdefault(data.variant.of, [data.variant.of]).append(name)
    if not columns:
        return None
    figure, axes = panels(len(columns), 4)
    for axis, (dataset, names) in zip(axes, columns.items(), strict=True):
        cells = [cell for cell in results.complete() if cell.dataset in names]
        points = sorted((c.row, float(datasets[c.dataset].trials), fmean(c.scores)) for c in cells)
        plot_models(axis, results, points, markers=False)
        axis.set(
            title=dataset,
            xlabel="trials for each model",
            ylabel=score_label(results, dataset, "mean test"),
        )
        axis.set_xticks(sorted({trials for _, trials, _ in points}))
    model_legend(figure, results, {cell.row for cell in results.complete()}, markers=False)
    return figure
