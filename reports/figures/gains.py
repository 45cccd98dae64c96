"""What each encoding adds, pooled over backbones and graphs."""

from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from harness.reports import encodings
from harness.reports.figures.canvas import COLOURS, MARKERS, legend_on_top, panels
from harness.reports.names import encoding_names
from harness.results.read import Results


def gains(results: Results) -> Figure | None:
    """Each encoding's mean gain with its 95% interval, in black, over those of its single cells."""
    if not (found := encodings.gains(results)):
        return None
    manifest = results.manifest
    names, datasets = encoding_names(manifest), list(manifest.datasets)
    figure, (axis,) = panels(1, 1, width=5.5, height=1.2 + 0.42 * len(found))
    for number, dataset in enumerate(datasets):
        points = [
            (fmean(cell.scores) - fmean(against.scores), line + 0.25)
            for line, gain in enumerate(found.values())
            for cell, against in gain.pairs
            if cell.dataset == dataset
        ]
        if points:
            style = {
                "color": COLOURS[number % len(COLOURS)],
                "marker": MARKERS[number % len(MARKERS)],
            }
            axis.plot(*np.transpose(points), linestyle="", markersize=4, label=dataset, **style)
    for line, gain in enumerate(found.values()):
        axis.plot(gain.pooled.mean, line, "ko")
        if gain.pooled.has_verdict:
            axis.plot([gain.pooled.low, gain.pooled.high], [line, line], "k-")
    axis.axvline(0, color="grey", linewidth=1)
    axis.set_yticks(range(len(found)), [names[encoding] for encoding in found])
    against = names[encodings.baseline(manifest)]
    axis.set(ylim=(len(found) - 0.4, -0.5), xlabel=f"gain over the encoding {against}, in points")
    legend_on_top(figure, *axis.get_legend_handles_labels())
    return figure
