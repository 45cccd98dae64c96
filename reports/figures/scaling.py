"""Time and memory against the size of the graph."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from harness.escape import spreadsheet
from harness.reports.figures.canvas import panels, rendered, styled
from harness.reports.figures.caveats import add_notes
from harness.reports.names import MODELS

AXES = {"seconds": "CPU seconds an epoch", "megabytes": "memory of a fit (MB)"}
METHOD = "Untuned, on generated graphs with power-law degrees of mean 8, and 32 features."


def scaling_files(frame: pd.DataFrame) -> dict[str, str | bytes]:
    with styled():
        files = rendered(_figure(frame.assign(model=frame.model.replace(MODELS))))
    table = frame.assign(model=frame.model.map(spreadsheet)).to_csv(index=False)
    return {"scale.csv": table, **{f"scale.{suffix}": content for suffix, content in files.items()}}


def _figure(frame: pd.DataFrame) -> Figure:
    figure, axes = panels(len(AXES), len(AXES))
    for axis, (measure, title) in zip(axes, AXES.items(), strict=True):
        lines = {"hue": "model", "style": "model", "markers": True, "legend": axis is axes[0]}
        sns.lineplot(frame[frame[measure] > 0], x="nodes", y=measure, ax=axis, **lines)
        axis.set(xscale="log", yscale="log", ylabel=title)
        for each in (axis.xaxis, axis.yaxis):  # the usual labels are mathematics, which is off
            each.set(major_formatter="{x:g}", minor_formatter="")
    noted = frame.dropna(subset="note").groupby(["model", "note"], sort=False).nodes.min()
    add_notes(
        figure, [METHOD, *(f"{x} from {n:,} nodes: {note}." for (x, note), n in noted.items())]
    )
    return figure
