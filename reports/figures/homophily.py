"""What the graph adds to the features, against how homophilous it is."""

from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.reports.figures.canvas import model_legend, panels, plot_models
from harness.results.read import Results

# The share of the axis that one dataset's name takes, set on end.
NAME_WIDTH = 0.035


def homophily(results: Results) -> Figure | None:
    """Each model's gain over the MLP, against the edge homophily of the graph."""
    rows, shares = [], {}
    for cell in results.complete():
        control = results.cells.get(("mlp", cell.dataset))
        share = results.manifest.datasets[cell.dataset].homophily
        if results.manifest.datasets[cell.dataset].variant:
            continue
        if cell.row != "mlp" and control and control.complete and share is not None:
            rows.append((cell.row, share, fmean(cell.scores) - fmean(control.scores)))
            shares[cell.dataset] = share
    if len(set(shares.values())) < 2:
        return None
    figure, (axis,) = panels(1, 1, width=5.5, height=4)
    axis.axhline(0, color="black", linewidth=0.8)
    plot_models(axis, results, rows, markers=True)
    _name_datasets(axis, shares)
    axis.set(xlabel="edge homophily", ylabel="gain over the MLP (points)")
    model_legend(figure, results, {row for row, _, _ in rows}, markers=True)
    return figure


def _name_datasets(axis: Axes, shares: dict[str, float]) -> None:
    """A name that would cover the one before moves right, with a line back to its place."""
    low, high = axis.get_xlim()
    free = 0.0
    for name, share in sorted(shares.items(), key=lambda pair: pair[1]):
        place = (share - low) / (high - low)
        shown = max(place, free)
        free = shown + NAME_WIDTH
        axis.annotate(
            name,
            (place, 1),
            (shown, 1.06),
            xycoords="axes fraction",
            arrowprops={"arrowstyle": "-", "color": "grey", "relpos": (0.5, 0), "shrinkB": 0},
            fontsize="small",
            ha="center",
            rotation=90,
        )
