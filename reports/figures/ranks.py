"""The critical-difference diagram."""

from matplotlib.figure import Figure

from harness.reports.figures.canvas import panels
from harness.reports.frames import comparable_means
from harness.reports.statistics import friedman
from harness.results.read import Results


def ranks(results: Results) -> Figure | None:
    """Mean ranks over the datasets. A bar joins models that Nemenyi's test cannot tell apart."""
    means = comparable_means(results)
    if min(means.shape) < 2:
        return None
    found = friedman(means.to_numpy())
    positions, models = zip(*sorted(zip(found.ranks, means.index, strict=True)), strict=True)
    groups = cliques(list(positions), found.critical_difference)
    figure, (axis,) = panels(1, 1, width=5.5, height=1.1 + 0.22 * (len(models) + len(groups)))
    for row, rank in enumerate(positions):
        axis.plot([rank, rank], [-len(groups) - 0.5, row], "C0-", linewidth=0.8)
        axis.plot(rank, row, "C0o")
    for row, (low, high) in enumerate(groups):
        axis.plot([low, high], [row - len(groups)] * 2, "k-", linewidth=3)
    axis.set_yticks(range(len(models)), models)
    axis.set(
        xlim=(0.8, len(models) + 0.2),
        ylim=(len(models) - 0.5, -len(groups) - 0.5),
        xlabel=f"mean rank over {means.shape[1]} datasets (1 is best)",
        title=f"Friedman p = {found.p:.2g}; critical difference {found.critical_difference:.2f}",
    )
    return figure


def cliques(ranks: list[float], difference: float) -> list[tuple[float, float]]:
    """The widest runs of sorted `ranks` that span no more than `difference`."""
    starts: dict[float, float] = {}
    for low in ranks:
        starts.setdefault(max(rank for rank in ranks if rank - low <= difference), low)
    return [(low, high) for high, low in starts.items() if high > low]
