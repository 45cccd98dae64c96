"""The one study that makes a whole table, which several runs may have filled."""

from collections.abc import Sequence

from harness.limits import MOST_SPLITS
from harness.results.records import Cell, Manifest
from harness.study.columns import Columns
from harness.study.protocol import TEMPORAL
from harness.study.study import OWN_ENCODING, Study


def whole_study(manifest: Manifest, cells: Sequence[Cell]) -> Study:
    """The latest run's study, with the table's rows and columns and what they were given."""
    study, encodings, repeats = manifest.study, dict[str, list[str]](), dict[str, list[int]]()
    for name, info in manifest.rows.items():
        model = info.given_as or info.backbone or name
        encoding = (info.encoding.given_as or info.encoding.name) if info.encoding else OWN_ENCODING
        encodings.setdefault(model, []).append(encoding)
        repeats.setdefault(model, []).extend(cell.repeats for cell in cells if cell.row == name)
    rows = dict(study.model)
    for model in encodings:
        row = study.row(model)
        if encodings[model] != study.encodings_of(model):
            rows[model] = row = row.updated({"encodings": encodings[model]})
        if (fewest := min(repeats[model], default=study.repeats)) != (row.repeats or study.repeats):
            rows[model] = row.updated({"repeats": fewest})
    datasets = {name: data for name, data in manifest.datasets.items() if not data.variant}
    trials_on, splits_on = dict(study.trials_on), dict(study.splits_on)
    for name, data in datasets.items():
        if data.trials != study.on(name, "trials"):
            trials_on[name] = data.trials
        most = MOST_SPLITS if data.split_scheme not in ("", TEMPORAL) else data.all_splits
        if data.splits != min(study.on(name, "splits") or data.all_splits, most):
            splits_on[name] = data.splits
    return study.updated(
        {
            "models": list(encodings),
            "model": rows,
            "datasets": [data.given_as or name for name, data in datasets.items()],
            "trials_on": trials_on,
            "splits_on": splits_on,
            "columns": {
                k: Columns.of(data.columns) for k, data in datasets.items() if data.columns
            },
        }
    )
