"""A common look for the figures. It leaves pyplot alone, which may be a notebook's."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import ScalarFormatter

from harness.reports.figures.caveats import add_notes, caveats
from harness.reports.names import display_names
from harness.results.read import Results

Plot = Callable[[Results], Figure | None]
COLOURS = sns.color_palette("colorblind")
MARKERS = "osD^vP*X<>p"
DASHES = ["-", "--", ":", "-."]


def panels(
    count: int, columns: int, width: float = 3.3, height: float = 2.7
) -> tuple[Figure, list[Axes]]:
    """Make a grid of panels, each of this width and height in inches."""
    rows, columns = math.ceil(count / columns), min(count, columns)
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def paper_panels(count: int) -> tuple[Figure, list[Axes]]:
    """Lay out panels so that they stay legible across a paper's page."""
    return panels(count, 2 if count == 4 else 3, width=2.2 if count > 1 else 3.2, height=1.9)


def model_styles(results: Results, markers: bool) -> dict[str, dict[str, Any]]:
    """Give each model a look for all figures, which differs from the others by more than colour."""
    return {
        row: {
            "color": COLOURS[k % len(COLOURS)],
            "marker": MARKERS[k % len(MARKERS)],
            # Shifted on each round of the colours, or the 21st line would look like the first.
            "linestyle": "" if markers else DASHES[(k + k // len(COLOURS)) % len(DASHES)],
            "markersize": 5 if markers else 3,
        }
        for k, row in enumerate(results.manifest.rows)
    }


def plot_models(
    axis: Axes, results: Results, rows: list[tuple[str, float, float]], markers: bool
) -> None:
    """Draw each model's points or line. Several scores at one x give a mean and a band."""
    styles = model_styles(results, markers)
    for model, points in pd.DataFrame(rows, columns=["model", "x", "y"]).groupby("model"):
        if markers:
            axis.plot(points.x, points.y, **styles[model])
        else:
            plot_band(axis, points.x, points.y, **styles[model])


def plot_band(axis: Axes, x: pd.Series, y: pd.Series, **style: Any) -> None:
    """Draw the mean of `y` at each `x`, in a band of one standard deviation."""
    mean, spread = y.groupby(x).mean(), y.groupby(x).std()
    (line,) = axis.plot(mean.index, mean, markevery=math.ceil(len(mean) / 8), **style)
    if spread.notna().any():
        band: dict[str, Any] = {"color": line.get_color(), "alpha": 0.15, "linewidth": 0}
        axis.fill_between(mean.index, mean - spread, mean + spread, **band)


def model_legend(figure: Figure, results: Results, shown: set[str], markers: bool) -> None:
    styles = {row: style for row, style in model_styles(results, markers).items() if row in shown}
    handles = [Line2D([], [], **style) for style in styles.values()]
    legend_on_top(figure, handles, list(styles))


def legend_on_top(figure: Figure, handles: list[Any], names: list[str]) -> None:
    columns = max(int(figure.get_figwidth() / 1.5), 2)
    figure.set_figheight(figure.get_figheight() + 0.19 * math.ceil(len(names) / columns))
    figure.legend(handles, names, loc="outside upper left", ncols=columns, frameon=False)


@contextmanager
def styled() -> Iterator[None]:
    style = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper"),
        "axes.prop_cycle": cycler(color=COLOURS),
        "text.parse_math": False,  # a $ in a user's name is text
        "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        yield


def draw(plot: Plot, results: Results) -> dict[str, bytes]:
    """The figure in each file format, or nothing if these results have no such figure."""
    with styled():
        if (figure := plot(results)) is None:
            return {}
        add_notes(figure, caveats(results))
        _show_names(figure, display_names(results.manifest))
        widest = max((each.get_window_extent().width for each in figure.legends), default=0)
        figure.set_figwidth(max(figure.get_figwidth(), widest / figure.dpi + 0.2))
        return rendered(figure)


def rendered(figure: Figure) -> dict[str, bytes]:
    files = {}
    for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=130, metadata=metadata)
        figure.set_layout_engine("none")  # solving the layout is most of the time
        files[suffix] = content.getvalue()
    return files


def score_label(results: Results, dataset: str, which: str) -> str:
    data = results.manifest.datasets[dataset]
    return f"{which} {data.metric_title}{' (%)' if data.in_percent else ''}"


def _show_names(figure: Figure, names: dict[str, str]) -> None:
    legends = [*figure.legends, *filter(None, (axis.get_legend() for axis in figure.axes))]
    texts = [text for legend in legends for text in legend.texts]
    for axis in figure.axes:
        texts += [axis.title, *axis.texts]
        if not isinstance(axis.yaxis.get_major_formatter(), ScalarFormatter):
            ticks = [tick.get_text() for tick in axis.get_yticklabels()]
            axis.set_yticks(axis.get_yticks(), [names.get(tick, tick) for tick in ticks])
    for text in texts:
        text.set_text(names.get(text.get_text(), text.get_text()))
