"""What MLflow shows of a cell: a parent run, and a child for each selected fit.

A search of all splits also gets a child for each trial. Ten searches would add minutes to a run, so
their trials are a curve of their selected fit.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.reports.render import to_markdown
from harness.reports.table import Table, entries
from harness.results.read import CellResult
from harness.results.records import Fit, Manifest, Search
from harness.results.winners import rounded, winners

# A longer curve is thinned to about this many points. The records keep every epoch.
CURVE_POINTS = 100
NAME_COLUMN = "attributes.`Run Name`"
COLUMNS = ["metrics.`test_mean`", "metrics.`test_std`", "params.`metric`", "tags.`state`"]
# What a browser first shows. The table loads 100 runs at a time, so trials and final fits would
# push cells out of it. A run's name has its model and dataset, which leaves room for the scores.
VIEW = {
    "searchFilter": "tags.kind != 'trial' and tags.kind != 'final'",
    "orderByKey": "metrics.`higher_is_better`",
    "orderByAsc": False,
    "selectedColumns": COLUMNS,
    # MLflow applies the widths of the ordered columns alone. The first has the check boxes.
    "columnOrder": ["0", NAME_COLUMN, "runDateAndNestInfo", *COLUMNS],
    "columnWidths": {NAME_COLUMN: 400},
}
# MLflow has no status for a cell that was declined, and shows this one in grey.
STATUS = {"failed": "FAILED", "declined": "KILLED"}
# MLflow limits a description's length.
TRIALS_DESCRIBED = 20
TRAINED_ON = "The winner then trained on with more patience, so `val` is above its trial's score."


@dataclass(frozen=True)
class Run:
    """`seconds` is the training time, which MLflow shows as the duration."""

    name: str
    tags: dict[str, str]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    state: str = ""
    curves: Mapping[str, dict[int, float]] = field(default_factory=dict)


def runs_of(manifest: Manifest, result: CellResult) -> tuple[Run, list[Run]]:
    cell, data = result.cell, manifest.datasets[result.dataset]
    assert cell is not None
    children = [run for search in cell.searches for run in _children(manifest, result, search)]
    parameters = {
        **{name: winners(cell, name) for search in cell.searches[:1] for name in search.settings},
        **manifest.rows[cell.row].stopping.get(cell.dataset, manifest.study.protocol).model_dump(),
        **_names(manifest, result),
        "trials": cell.trials,
        "splits": cell.splits,
        "metric": data.metric,
        "task": data.task,
        "inductive": data.inductive,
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
    summary |= {"higher_is_better": result.merit} if result.complete else {}
    parent = Run(name, tags, parameters, summary, result.seconds(), result.state)
    # A snapshot keeps no curves, and each run takes MLflow about 40 ms:
    # children would add minutes to a command that joins one row to a large table.
    return parent, [] if cell.origin == "copied" else children


def _names(manifest: Manifest, result: CellResult) -> dict[str, str]:
    """Name a cell as results.csv does. These replace a model's own setting such as `encoding`."""
    model, encoding = manifest.model_and_encoding(result.row)
    return {"model": model, "dataset": result.dataset} | (
        {"encoding": encoding} if encoding else {}
    )


def _children(manifest: Manifest, result: CellResult, search: Search) -> Iterator[Run]:
    title = f"{result.row} on {result.dataset}"
    if result.searches[-1].repeat:
        title += f", repeat {search.repeat}"
    winner = max(search.trials, key=lambda trial: trial.merit, default=None)
    is_shared, sign = manifest.study.selection == "shared", result.sign
    for number, trial in enumerate(search.trials if is_shared else ()):
        metrics = {"splits_scored": float(len(trial.scores)), "seconds": trial.seconds}
        metrics |= {} if trial.estimate is None else {"val_estimate": sign * trial.estimate}
        tags = {"kind": "trial", "state": trial.state, "winner": str(trial is winner)}
        name = f"{title}, trial {number}{' (winner)' if trial is winner else ''}"
        parameters = trial.settings | _names(manifest, result)
        yield Run(name, tags, parameters, metrics, trial.seconds, trial.state)
    for fit in result.fits:
        if fit.repeat == search.repeat and fit.split in search.splits:
            parameters = (
                search.settings | _names(manifest, result) | {"split": fit.split, "seed": fit.seed}
            )
            metrics = {
                "val": sign * fit.val,
                "test": sign * (fit.test or 0),
                "seconds": fit.seconds,
            }
            name = f"{title}, final, split {fit.split}"
            tried = {
                k: sign * t.estimate for k, t in enumerate(search.trials) if t.estimate is not None
            }
            curves = thinned(fit, sign) | ({} if is_shared else {"val_by_trial": tried})
            tags = {"kind": "final"}
            if search.trials and result.cell and not is_shared:
                described = _trials_table(search, list(result.cell.space), sign)
                tags["mlflow.note.content"] = described + f"\n{TRAINED_ON}" * (
                    fit.length == "longer"
                )
            yield Run(name, tags, parameters, metrics, fit.seconds, curves=curves)


def _trials_table(search: Search, settings: list[str], sign: int) -> str:
    """Describe the best trials in Markdown, numbered as in the curve `val_by_trial`."""
    table = Table("trials", "The trials, best first.", "rrl" + "r" * len(settings), groups=[[]])
    table.header = entries("Trial", "val", "State", *settings)
    for number, trial in sorted(enumerate(search.trials), key=lambda pair: -pair[1].merit):
        score = "" if trial.estimate is None else f"{sign * trial.estimate:.4g}"
        values = (rounded(trial.settings.get(name)) for name in settings)
        state = "pruned" if trial.state == "dropped" else trial.state
        table.groups[0].append(entries(str(number), score, state, *values))
    del table.groups[0][TRIALS_DESCRIBED:]
    return to_markdown(table)


def thinned(fit: Fit, sign: int = 1) -> dict[str, dict[int, float]]:
    """Return each curve at fewer epochs, among which are the kept one and the last."""
    epochs = {fit.best_epoch, *range(fit.epochs, 0, -(1 + fit.epochs // CURVE_POINTS))}
    return {
        key: {e: (sign if key == "val" else 1) * values[e - 1] for e in sorted(epochs)}
        for key, values in fit.curves.items()
    }
