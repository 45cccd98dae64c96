"""`run --from`: repeats a reference's cells with its settings, and sets new rows beside its own."""

from collections.abc import Sequence
from dataclasses import replace

from harness.data.dataset import Dataset
from harness.plugins.builtin import builtin_modules
from harness.running.plan import CellPlan
from harness.running.store import Store
from reports.records import BORROWED_FORMAT, Manifest, digest
from reports.shared import Reference
from studies.errors import InputError, unknown
from studies.suite import Row, Suite, Training


def suite_of(reference: Reference) -> Suite:
    """The reference's protocol and budget, under which a new model is tuned."""
    manifest, rule = reference.manifest, reference.manifest.protocol
    # A file from elsewhere may name built-in models only: it must never get other code imported.
    rows = {n: row for n, row in manifest.rows.items() if row.model in builtin_modules()}
    return Suite(
        models=[name for name, row in rows.items() if row.built_in],
        datasets=list(manifest.datasets),
        trials_on={name: data.trials for name, data in manifest.datasets.items()},
        seed=rule.seed,
        selection=rule.selection,
        training=Training(max_epochs=rule.max_epochs, patience=rule.patience, keep=rule.keep),
        model={name: Row(base=row.model) for name, row in rows.items() if name != row.model},
    )


def require_same_data(reference: Reference, datasets: Sequence[Dataset]) -> None:
    known = reference.manifest.datasets
    for dataset in datasets:
        if dataset.name not in known:
            raise unknown("dataset", dataset.name, known, " in the reference")
        if dataset.hash != known[dataset.name].hash:
            raise InputError(
                f"{dataset.name} is not the graph that the reference used, or has other splits; "
                "give the same files, or run without --from"
            )


def inherit(reference: Reference, plans: list[CellPlan]) -> list[CellPlan]:
    """Give each plan the reference's splits, and its chosen settings if it has that cell."""
    chosen = {(each.cell.row, each.cell.dataset): each.cell.studies for each in reference.cells}
    inherited = []
    for plan in plans:
        name, theirs = plan.row.name, reference.manifest.rows.get(plan.row.name)
        if theirs and theirs.built_in != plan.row.info.built_in:
            raise InputError(f"the reference has another model named {name!r}; rename your class")
        plan = replace(plan, splits=reference.manifest.datasets[plan.dataset.name].splits)
        if studies := chosen.get((name, plan.dataset.name)):
            for setting in (setting for study in studies for setting in study.settings):
                if setting not in plan.defaults and not plan.row.error:
                    raise unknown("setting", setting, plan.defaults, f" of {name} in the reference")
            plan = replace(plan, space={}, inherited=studies)
        inherited.append(plan)
    return inherited


def with_reference_rows(reference: Reference, manifest: Manifest, store: Store) -> Manifest:
    """The reference's rows come first. One that the folder already has keeps its description."""
    rows = reference.manifest.rows | store.known_rows() | manifest.rows
    return manifest.model_copy(update={"rows": rows})


def copy_cells(reference: Reference, plans: list[CellPlan], store: Store) -> None:
    """Store the reference's other cells of these columns. None replaces a cell that ran here."""
    planned = {(plan.row.name, plan.dataset.name) for plan in plans}
    columns = {dataset for _, dataset in planned}
    for each in reference.cells:
        cell = each.cell
        if cell.dataset not in columns or (cell.row, cell.dataset) in planned:
            continue
        if (stored := store.stored_cell(cell.row, cell.dataset)) and stored.origin != "copied":
            continue
        # Keys of their own, so that a later repeat is computed and not served these fits.
        keys = {fit.split: digest("copied", cell.row, fit.model_dump()) for fit in each.fits}
        for fit in each.fits:
            store.save_copied_fit(keys[fit.split], fit)
        studies = [
            study.model_copy(update={"finals": [keys[split] for split in study.splits]})
            for study in cell.studies
        ]
        changes = {"studies": studies, "origin": "copied", "format": BORROWED_FORMAT}
        store.save_cell(cell.model_copy(update=changes))
