"""What each encoding adds, pooled over backbones and graphs."""

from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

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
    colours = dict(zip(datasets, cycle(COLOURS)))
    markers = dict(zip(encodings.grid(manifest), cycle(MARKERS)))
    for line, gain in enumerate(found.values()):
        for (cell, _), difference, _ in gain.cells:
            marker = markers[manifest.model_and_encoding(cell.row)[0]]
            axis.plot(
                difference.mean, line + 0.25, marker, color=colours[cell.dataset], markersize=4
            )
        axis.plot(gain.pooled.mean, line, "ko")
        if gain.pooled.has_verdict:
            axis.plot([gain.pooled.low, gain.pooled.high], [line, line], "k-")
    axis.axvline(0, color="grey", linewidth=1)
    axis.set_yticks(range(len(found)), [names[encoding] for encoding in found])
    against = names[encodings.baseline(manifest)]
    axis.set(ylim=(len(found) - 0.4, -0.5), xlabel=f"gain over the encoding {against}")
    handles = [Line2D([], [], linewidth=4, color=colour) for colour in colours.values()]
    handles += [Line2D([], [], linestyle="", marker=x, color="grey") for x in markers.values()]
    legend_on_top(figure, handles, [*colours, *markers])
    return figure
