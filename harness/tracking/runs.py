"""What MLflow shows of a cell: a parent run, and a child for each trial and final fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.results.read import CellResult
from harness.results.records import Fit, Manifest, Search

# A longer curve is thinned to about this many points. The records keep every epoch.
CURVE_POINTS = 100
# What a browser first shows. The table loads 100 runs at a time, so trials and final fits would
# push cells out of it. A run's name has its model and dataset, which leaves room for the scores.
VIEW = {
    "searchFilter": "tags.kind != 'trial' and tags.kind != 'final'",
    "orderByKey": "metrics.`test_mean`",
    "orderByAsc": False,
    "selectedColumns": ["metrics.`test_mean`", "metrics.`test_std`"],
}


@dataclass(frozen=True)
class Run:
    """`seconds` is the training time, which MLflow shows as the duration."""

    name: str
    tags: dict[str, str]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    failed: bool = False
    curves: Mapping[str, dict[int, float]] = field(default_factory=dict)


def runs_of(manifest: Manifest, result: CellResult) -> tuple[Run, list[Run]]:
    cell, data = result.cell, manifest.datasets[result.dataset]
    assert cell is not None
    children = [run for search in cell.searches for run in _children(result, search)]
    parameters = {
        **(cell.searches[0].settings if len(cell.searches) == 1 else {}),
        **manifest.rows[cell.row].stopping.get(cell.dataset, manifest.protocol).model_dump(),
        **_names(result),
        "trials": cell.trials,
        "splits": cell.splits,
        "metric": data.metric,
    }
    tags = {
        "kind": "result",
        "state": result.state,
        "origin": cell.origin or "tuned here",
        "reason": cell.reason[-4000:],
        "data_hash": cell.data_hash,
        "model_source": cell.identity,
        "synthetic": str(data.synthetic),
        **{f"version.{library}": version for library, version in cell.versions.items()},
    }
    name, summary = f"{cell.row} on {cell.dataset}", result.summary()
    seconds = sum(child.seconds for child in children)
    parent = Run(name, tags, parameters, summary, seconds, result.state == "failed")
    # A snapshot keeps no curves and no trial's settings, and each run takes MLflow about 40 ms:
    # children would add minutes to a command that joins one row to a large table.
    return parent, [] if cell.origin == "copied" else children


def _names(result: CellResult) -> dict[str, str]:
    return {"model": result.row, "dataset": result.dataset}


def _children(result: CellResult, search: Search) -> Iterator[Run]:
    title = f"{result.row} on {result.dataset}"
    if result.searches[-1].repeat:
        title += f", repeat {search.repeat}"
    is_per_split = result.searches[0].splits != result.searches[-1].splits
    per_split = f", split {search.splits[0]}" if is_per_split else ""
    finished = [trial for trial in search.trials if trial.state == "complete"]
    tried = [trial for trial in finished if trial.settings == search.settings] or finished
    winner = max(tried, key=lambda trial: trial.estimate or 0, default=None)
    for number, trial in enumerate(search.trials):
        metrics = {"splits_scored": float(len(trial.scores)), "seconds": trial.seconds}
        metrics |= {} if trial.estimate is None else {"val_estimate": trial.estimate}
        tags = {"kind": "trial", "state": trial.state, "winner": str(trial is winner)}
        name = f"{title}{per_split}, trial {number}{' (winner)' if trial is winner else ''}"
        parameters = trial.settings | _names(result)
        yield Run(name, tags, parameters, metrics, trial.seconds, trial.state == "failed")
    for fit in result.fits:
        if fit.repeat == search.repeat and fit.split in search.splits:
            parameters = search.settings | _names(result) | {"split": fit.split, "seed": fit.seed}
            metrics = {"val": fit.val, "test": fit.test or 0.0, "seconds": fit.seconds}
            name = f"{title}, final, split {fit.split}"
            yield Run(
                name, {"kind": "final"}, parameters, metrics, fit.seconds, curves=thinned(fit)
            )


def thinned(fit: Fit) -> dict[str, dict[int, float]]:
    """By epoch, with the kept one and the last always among them."""
    epochs = {fit.best_epoch, *range(fit.epochs, 0, -(1 + fit.epochs // CURVE_POINTS))}
    return {key: {e: values[e - 1] for e in sorted(epochs)} for key, values in fit.curves.items()}
