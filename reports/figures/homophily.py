"""What the graph adds to the features, against how homophilous it is."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.reports.figures.canvas import model_legend, panels, plot_models
from harness.reports.names import display_names
from harness.results.read import Results

# The share of the axis that one dataset's name takes, set on end.
NAME_WIDTH = 0.035


def homophily(results: Results) -> Figure | None:
    """Each model's gain over the first that reads no edges, against the graph's homophily."""
    rows, shares, manifest = [], {}, results.manifest
    blind = next((name for name, row in manifest.rows.items() if not row.reads_edges), "")
    for cell in results.complete():
        control, data = results.cells.get((blind, cell.dataset)), manifest.datasets[cell.dataset]
        share = data.homophily
        if data.variant or not data.in_percent:
            continue
        if cell.row != blind and control and control.complete and share is not None:
            rows.append((cell.row, share, cell.merit - control.merit))
            shares[cell.dataset] = share
    if len(set(shares.values())) < 2:
        return None
    figure, (axis,) = panels(1, 1, width=5.5, height=4)
    axis.axhline(0, color="black", linewidth=0.8)
    plot_models(axis, results, rows, markers=True)
    _name_datasets(axis, shares)
    axis.set(xlabel="edge homophily", ylabel=f"gain over {display_names(manifest)[blind]} (points)")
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
