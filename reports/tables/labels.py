"""The captions, headings and footnotes that the tables share."""

from collections.abc import Callable

from harness.reports.table import Entry, Table, counted
from harness.results.read import CellResult
from harness.results.records import DatasetInfo, Manifest

METRICS = {"accuracy": "accuracy", "roc_auc": "ROC AUC"}
SELECTION = {
    "shared": "shared selection (one setting for all splits, by mean validation score)",
    "per-split": "per-split selection (each split tuned on its own validation nodes)",
}
ORIGINS = {
    "copied": "Copied from an earlier run under this protocol, and not run here.",
    "repeated": "Run here with the settings that an earlier run chose, and not tuned again.",
}


def protocol(manifest: Manifest) -> str:
    rule = manifest.protocol
    trials = _by_dataset(manifest, lambda data: counted(data.trials, "trial"))
    untuned = all(data.trials == 1 for data in manifest.datasets.values())
    kept = "best validation score" if rule.keep == "metric" else "lowest validation loss"
    return (
        f"{_by_dataset(manifest, lambda data: counted(data.splits, 'split'))}; "
        f"{trials} for each model{', so no tuning' if untuned else ''}; "
        f"{SELECTION[rule.selection]}; at most {rule.max_epochs} epochs with patience "
        f"{rule.patience}, keeping the {kept}; seed {rule.seed}."
    )


def metric(manifest: Manifest) -> str:
    return _by_dataset(manifest, lambda data: METRICS[data.metric])


def dataset_heading(table: Table, manifest: Manifest, name: str) -> Entry:
    data = manifest.datasets[name]
    notes = ["Synthetic: a generated graph, not real data."] if data.synthetic else []
    notes += [f"{name}: {finding}." for finding in data.findings]
    twins = [
        other for other, each in manifest.datasets.items() if each.feature_hash == data.feature_hash
    ]
    if len(twins) > 1 and not data.synthetic:
        notes.append(f"{' and '.join(twins)} have identical node features.")
    return Entry(name, marks=table.mark(*notes))


def approximation_notes(cell: CellResult) -> list[str]:
    named = sorted({fit.approximation for fit in cell.fits if fit.approximation})
    return [f"Approximation: {text}." for text in named]


def approximations(table: Table, cell: CellResult) -> tuple[str, ...]:
    return table.mark(*approximation_notes(cell))


def origin(table: Table, *cells: CellResult) -> tuple[str, ...]:
    """A mark for cells that all came from a reference in the same way."""
    origins = {cell.origin for cell in cells}
    return table.mark(ORIGINS[cells[0].origin]) if len(origins) == 1 and cells[0].origin else ()


def missing(table: Table, cell: CellResult) -> Entry:
    notes = [f"{cell.state.capitalize()}: {cell.reason.rstrip('.')}."] if cell.reason else []
    return Entry(cell.state, marks=table.mark(*notes))


def _by_dataset(manifest: Manifest, describe: Callable[[DatasetInfo], str]) -> str:
    """The usual description, then the exceptions: "12 trials (30 trials on texas)"."""
    groups: dict[str, list[str]] = {}
    for name, data in manifest.datasets.items():
        groups.setdefault(describe(data), []).append(name)
    usual, *others = sorted(groups, key=lambda text: -len(groups[text]))
    exceptions = "; ".join(f"{text} on {', '.join(groups[text])}" for text in others)
    return f"{usual} ({exceptions})" if others else usual
