"""The ranking across graphs."""

from matplotlib.figure import Figure

from harness.reports.comparisons import standings
from harness.reports.figures.canvas import panels
from harness.reports.tables.labels import metric_names
from harness.results.read import Results


def gaps(results: Results) -> Figure | None:
    """Each model's mean gap to the best on each graph, with its 95% interval. Smaller is better."""
    if (found := standings(results)) is None:
        return None
    figure, (axis,) = panels(1, 1, width=4.2, height=0.9 + 0.22 * len(found.gaps))
    for line, gap in enumerate(found.gaps.values()):
        axis.plot(gap.mean, line, "C0o", clip_on=False)
        if gap.has_verdict:
            axis.plot([max(gap.low, 0), gap.high], [line, line], "C0-")
    axis.set_yticks(range(len(found.gaps)), list(found.gaps))
    metrics = metric_names(results.manifest, found.graphs)
    axis.set(
        xlim=(0, None),
        ylim=(len(found.gaps) - 0.5, -0.5),
        xlabel=f"mean gap to the best over {len(found.graphs)} graphs\n(points of {metrics})",
    )
    return figure
