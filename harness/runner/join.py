"""`run --from`: repeats a snapshot's cells with its settings, and sets new rows beside its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from harness.data.dataset import Dataset
from harness.errors import InputError, unknown
from harness.plugins.builtin import builtin_modules
from harness.protocol import Metric
from harness.results.records import JOINED_FORMAT, Manifest, digest
from harness.results.snapshot import Snapshot
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.studies.suite import Row, Suite

FROM_THE_SUITE = ("settings_from", "published_as", "stopping")


def suite_of(snapshot: Snapshot) -> Suite:
    """The snapshot's protocol and budget, under which a new model is tuned."""
    manifest = snapshot.manifest
    # A file from elsewhere may name built-in models only: it must never get other code imported.
    rows = {n: row for n, row in manifest.rows.items() if row.model in builtin_modules()}
    return Suite(
        models=[name for name, row in rows.items() if row.built_in],
        datasets=list(manifest.datasets),
        trials_on={name: data.trials for name, data in manifest.datasets.items()},
        metric_on={name: cast(Metric, data.metric) for name, data in manifest.datasets.items()},
        protocol=manifest.protocol.updated(manifest.protocol.model_dump()),
        model={name: Row(base=row.model) for name, row in rows.items() if name != row.model},
    )


def require_same_data(snapshot: Snapshot, datasets: Sequence[Dataset]) -> None:
    known = snapshot.manifest.datasets
    for dataset in datasets:
        if dataset.name not in known:
            raise unknown("dataset", dataset.name, known, " in the snapshot")
        if dataset.hash != known[dataset.name].hash:
            raise InputError(
                f"{dataset.name} is not the graph that the snapshot used, or has other splits; "
                "give the same files, or run without --from"
            )


def inherit(snapshot: Snapshot, plans: list[CellPlan]) -> list[CellPlan]:
    """Give each plan the snapshot's splits, and its chosen settings if it has that cell."""
    chosen = {(each.cell.row, each.cell.dataset): each.cell.searches for each in snapshot.cells}
    inherited = []
    for plan in plans:
        name, theirs = plan.row.name, snapshot.manifest.rows.get(plan.row.name)
        if theirs and theirs.built_in != plan.row.info.built_in:
            raise InputError(f"the snapshot has another model named {name!r}; rename your class")
        plan = replace(plan, splits=snapshot.manifest.datasets[plan.dataset.name].splits)
        if searches := chosen.get((name, plan.dataset.name)):
            for setting in (setting for search in searches for setting in search.settings):
                if setting not in plan.defaults and not plan.row.error:
                    raise unknown("setting", setting, plan.defaults, f" of {name} in the snapshot")
            stopping = theirs.stopping.get(plan.dataset.name) if theirs else None
            plan = replace(plan, space={}, inherited=searches, protocol=stopping or plan.protocol)
        inherited.append(plan)
    return inherited


def with_snapshot_rows(snapshot: Snapshot, manifest: Manifest, store: Store) -> Manifest:
    """The snapshot's rows come first. One that the folder already has keeps its description."""
    theirs = snapshot.manifest.rows
    rows = theirs | store.known_rows() | manifest.rows
    for name in theirs:  # what their suite said of a row holds for its repeat too
        described = {key: getattr(theirs[name], key) for key in FROM_THE_SUITE}
        rows[name] = rows[name].model_copy(update=described)
    return manifest.model_copy(update={"rows": rows})


def copy_cells(snapshot: Snapshot, plans: list[CellPlan], store: Store) -> None:
    """Store the snapshot's other cells of these columns. None replaces a cell that ran here."""
    planned = {(plan.row.name, plan.dataset.name) for plan in plans}
    columns = {dataset for _, dataset in planned}
    for each in snapshot.cells:
        cell = each.cell
        if cell.dataset not in columns or (cell.row, cell.dataset) in planned:
            continue
        if (stored := store.stored_cell(cell.row, cell.dataset)) and stored.origin != "copied":
            continue
        # Keys of their own, so that a later repeat is computed and not served these fits.
        keys = {(f.repeat, f.split): digest("copied", cell.row, f.model_dump()) for f in each.fits}
        for fit in each.fits:
            store.save_copied_fit(keys[fit.repeat, fit.split], fit)
        searches = [
            search.model_copy(update={"finals": [keys[search.repeat, s] for s in search.splits]})
            for search in cell.searches
        ]
        changes = {"searches": searches, "origin": "copied", "format": JOINED_FORMAT}
        store.save_cell(cell.model_copy(update=changes))
