"""`run --from`: repeats a snapshot's cells with its settings, and sets new rows beside its own."""

from collections.abc import Sequence
from dataclasses import replace

from harness.data.dataset import Dataset
from harness.errors import InputError, unknown
from harness.planning.cells import CellPlan, Inherited
from harness.results.snapshot import Snapshot, SnapshotCell
from harness.results.store import Store
from harness.search.problem import FitRequest
from harness.search.tuning import Selection


def require_same_data(snapshot: Snapshot, datasets: Sequence[Dataset]) -> None:
    known = snapshot.manifest.datasets
    for dataset in datasets:
        if dataset.name in known and dataset.hash != known[dataset.name].hash:
            raise InputError(
                f"{dataset.name} is not the graph that the snapshot used, or has other splits; "
                "give the same files. If an earlier release read them otherwise, leave out --from"
            )


def inherit(snapshot: Snapshot, plan: CellPlan) -> CellPlan:
    """The plan with the snapshot's chosen settings, if it has that cell."""
    name, theirs = plan.row.name, snapshot.manifest.rows.get(plan.row.name)
    if theirs and theirs.is_users_own != plan.row.info.is_users_own:
        raise InputError(f"the snapshot has another model named {name!r}; rename your class")
    stored = snapshot.cell(name, plan.dataset.name)
    return _repeating(plan, stored) if stored else plan


def _repeating(plan: CellPlan, stored: SnapshotCell) -> CellPlan:
    """Each selected fit is to be made as it was: with its settings, its seed and its length."""
    fits = {(fit.repeat, fit.split): fit for fit in stored.fits}
    selections = []
    for search in stored.cell.searches:
        own = [fits[search.repeat, split] for split in search.splits]
        for setting in search.settings.keys() - plan.defaults.keys() if not plan.row.error else ():
            raise unknown("setting", setting, plan.defaults, f" of {plan.row.name} in the snapshot")
        # The snapshot may not have known every setting.
        settings = plan.defaults | search.settings
        wanted = [FitRequest(settings, fit.split, fit.length) for fit in own]
        selections.append(Selection(search.trials, wanted))
    seeds = {key: fit.seed for key, fit in fits.items()}
    return replace(plan, inherited=Inherited(selections, seeds, stored.cell))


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
        store.save_copied_cell(cell, each.fits)
