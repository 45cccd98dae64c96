"""Where MPformer attends, on the least and the most homophilous graph of a run."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from harness.reports.figures.canvas import panels
from harness.results.read import CellResult, Results

TERMS = ["similarity", "difference"]
PANELS = {
    "share of the own token's attention": {"attention": "attention"},
    "term of Eq. 19: mean over nodes": {term: term for term in TERMS},
    "term of Eq. 19: std over nodes": {f"{term}_spread": term for term in TERMS},
}


def attention(results: Results) -> Figure | None:
    """MPformer's attention by hop, and the two terms of Eq. 19. Bars span one std over splits."""
    reference, datasets = results.manifest.reference, results.manifest.datasets
    cells = [cell for cell in results.complete() if cell.measured("similarity_hop0")]
    row = next((cell.row for cell in sorted(cells, key=lambda cell: cell.row != reference)), None)
    cells = [cell for cell in cells if cell.row == row]
    homophily = {cell.dataset: datasets[cell.dataset].homophily or 0.0 for cell in cells}
    cells.sort(key=lambda cell: homophily[cell.dataset])
    if not cells:
        return None
    cells = cells[:1] + cells[1:][-1:]
    figure, axes = panels(len(cells) * len(PANELS), len(PANELS))
    for cell in cells:
        for label, quantities in PANELS.items():
            axis, frame = axes.pop(0), _by_hop(cell, quantities)
            hue = "term" if len(quantities) > 1 else None
            legend = bool(hue) and not any(each.get_legend() for each in figure.axes)
            sns.barplot(frame, x="hop", y="value", hue=hue, errorbar="sd", legend=legend, ax=axis)
            axis.set(
                ylabel=label, title=f"{cell.dataset} (homophily {homophily[cell.dataset]:.2f})"
            )
    return figure


def _by_hop(cell: CellResult, quantities: dict[str, str]) -> pd.DataFrame:
    rows = [
        (quantities[quantity], int(hop), value)
        for fit in cell.fits
        for name, value in fit.diagnostics.items()
        for quantity, _, hop in [name.rpartition("_hop")]
        if quantity in quantities
    ]
    return pd.DataFrame(rows, columns=["term", "hop", "value"])
