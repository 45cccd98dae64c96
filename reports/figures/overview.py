"""The figures that any run has: scores, their cost, and how tuning and training went."""

from collections.abc import Callable
from itertools import accumulate
from math import isfinite
from statistics import fmean, mode

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from harness.reports.figures.canvas import model_legend, panels, plot_models, score_label
from harness.reports.frames import fits_frame
from harness.reports.names import display_names
from harness.results.read import CellResult, Results

COLUMNS = 4


def scores(results: Results) -> Figure | None:
    """The test score of every split, with a line at the mean."""
    fits = fits_frame(results).query("state == 'complete'")
    fits["model"] = fits.model.where(fits.encoding == "", fits.model + "+" + fits.encoding)
    datasets = list(fits.dataset.unique())
    if not datasets:
        return None
    figure, axes = panels(len(datasets), COLUMNS, height=0.9 + 0.22 * fits.model.nunique())
    for axis, dataset in zip(axes, datasets, strict=True):
        own = fits[fits.dataset == dataset]
        # No jitter, which is random; overlapping points show as darker ones.
        sns.stripplot(own, x="test", y="model", jitter=False, alpha=0.5, ax=axis)
        axis.plot(own.groupby("model", sort=False).test.mean(), own.model.unique(), "k|", ms=11)
        axis.set(title=dataset, xlabel=score_label(results, dataset, "test"), ylabel="")
    return figure


def cost(results: Results) -> Figure | None:
    """The mean test score against the time of one selected fit."""
    usual = mode([cell.fits[0].device for cell in results.complete()] or ["cpu"])

    def machines(cell: CellResult) -> set[str]:
        return {each.hardware for each in cell.cell.environments} if cell.cell else set()

    here = {
        each for x in results.complete() if x.origin != "copied" for each in machines(x) if each
    }

    def point(cell: CellResult) -> list[tuple[float, float]]:
        # Times from another machine, or another kind of device, do not share an axis.
        is_from_elsewhere = cell.origin == "copied" and not (
            machines(cell) and machines(cell) <= here
        )
        if is_from_elsewhere or cell.fits[0].device != usual:
            return []
        return [(fmean(fit.seconds for fit in cell.fits), fmean(cell.scores))]

    figure = _by_dataset(results, point, "seconds to train", "mean test", True)
    names = display_names(results.manifest)
    left_out = dict.fromkeys(names[cell.row] for cell in results.complete() if not point(cell))
    if figure and left_out:
        figure.supxlabel(
            f"Left out where they were timed on other hardware: {', '.join(left_out)}."
        )
    return figure


def tuning(results: Results) -> Figure | None:
    """The best validation score so far, against the trials spent, as a mean over searches."""

    def curve(cell: CellResult) -> list[tuple[float, float]]:
        searches = [search.trials for search in cell.searches if search.trials]
        bests = [accumulate((trial.merit for trial in each), max) for each in searches]
        steps = enumerate(zip(*bests, strict=False), start=1)
        return [(trial, cell.sign * fmean(best)) for trial, best in steps if isfinite(sum(best))]

    return _by_dataset(results, curve, "trials", "best validation")


def learning(results: Results) -> Figure | None:
    """The validation score during the selected fit on the first split."""

    def curve(cell: CellResult) -> list[tuple[float, float]]:
        return [
            (k + 1, cell.sign * merit) for k, merit in enumerate(cell.fits[0].curves.get("val", []))
        ]

    figure = _by_dataset(results, curve, "epoch", "validation")
    for axis in figure.axes if figure else ():
        # An untrained model's R² or error can be a thousand times as far off as any later epoch's.
        later = [
            y for line in axis.lines for y in np.array_split(line.get_ydata(), 4)[1:] if len(y)
        ]
        low, high = (pick(np.concatenate(later)) for pick in (min, max)) if later else (0, 0)
        if (room := high - low) > 0:
            bottom, top = axis.get_ylim()
            axis.set_ylim(max(bottom, low - 2 * room), min(top, high + 2 * room))
    return figure


def _by_dataset(
    results: Results,
    points: Callable[[CellResult], list[tuple[float, float]]],
    xlabel: str,
    which: str,
    markers: bool = False,
) -> Figure | None:
    found: dict[str, list[tuple[str, float, float]]] = {}
    for cell in results.complete():
        for point in points(cell):
            found.setdefault(cell.dataset, []).append((cell.row, *point))
    if not found:
        return None
    figure, axes = panels(len(found), COLUMNS)
    for axis, (dataset, rows) in zip(axes, found.items(), strict=True):
        plot_models(axis, results, rows, markers)
        axis.set(title=dataset, xlabel=xlabel, ylabel=score_label(results, dataset, which))
        if not markers:
            axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    model_legend(figure, results, {row[0] for rows in found.values() for row in rows}, markers)
    return figure
