"""`run --from`: repeats a snapshot's cells with its settings, and sets new rows beside its own."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mode
from typing import cast

from harness.data.dataset import Dataset
from harness.errors import InputError, unknown
from harness.plugins.builtin import builtin_modules
from harness.protocol import STOPPING, Metric
from harness.results.records import Manifest, RowInfo
from harness.results.snapshot import Snapshot, SnapshotCell
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.search.problem import WantedFit
from harness.search.tuning import Selection
from harness.studies import suite_descriptions
from harness.studies.suite import OWN_ENCODING, Row, Suite, load_suite

FROM_THE_SUITE = ("settings_from", "published_as", "stopping", "only")


def suite_of(snapshot: Snapshot, own: Suite | None) -> Suite:
    """The snapshot's protocol and budget, which a new model gets too, and the rest of `own`."""
    manifest = snapshot.manifest
    # A file from elsewhere may name built-in models only: it must never get other code imported.
    rows = {name: row for name, row in manifest.rows.items() if _is_ours(row)}
    datasets = {name: data for name, data in manifest.datasets.items() if not data.variant}
    variants = [data.variant for data in manifest.datasets.values() if data.variant]
    # Its pinned settings are not in a snapshot, and a further dataset needs them.
    published = load_suite(manifest.suite) if manifest.suite in suite_descriptions() else Suite()
    described = _backbones(rows)
    for name, row in described.items():
        pinned = published.model.get(name, row)
        described[name] = pinned.model_copy(update={"encodings": row.encodings})
    suite = Suite(
        models=list(described),
        encoding=published.encoding,
        datasets=list(datasets),
        trials=mode(sorted(data.trials for data in datasets.values())),
        trials_on={name: data.trials for name, data in datasets.items()},
        metric_on={name: cast(Metric, data.metric) for name, data in datasets.items()},
        protocol=manifest.protocol.updated(manifest.protocol.model_dump()),
        model=published.model | described,
        label_shares=[each.amount for each in variants if each.kind == "label_share"],
        budgets=[int(each.amount) for each in variants if each.kind == "budget"],
        edge_noise=[each.amount for each in variants if each.kind == "edge_noise"],
    )
    return suite if own is None else _with_own(suite, own)


def _is_ours(row: RowInfo) -> bool:
    known_encoding = row.encoding is None or row.encoding.name in builtin_modules("encoding")
    return row.model in builtin_modules() and known_encoding and not row.is_users_own


def _backbones(rows: dict[str, RowInfo]) -> dict[str, Row]:
    """The suite's rows that would give these table rows."""
    encodings: dict[tuple[str, str], list[str]] = {}
    for name, row in rows.items():
        encoding = row.encoding.name if row.encoding else OWN_ENCODING
        encodings.setdefault((row.backbone or name, row.model), []).append(encoding)
    return {
        name: Row(base=None if name == model else model, encodings=named)
        for (name, model), named in encodings.items()
    }


def _with_own(theirs: Suite, own: Suite) -> Suite:
    asked = theirs.protocol.updated(own.protocol.model_dump(exclude_unset=True))
    changes = theirs.protocol.differences(asked)
    if asked.repeats != theirs.protocol.repeats:
        changes.append(f"repeats {theirs.protocol.repeats}, which only --repeats can change")
    if "trials" in own.model_fields_set and own.trials != theirs.trials:
        changes.append(f"trials {theirs.trials}, not {own.trials}")
    if changes:
        raise InputError(
            f"--from fixes the protocol and the budget ({'; '.join(changes)}); leave that out of "
            "the suite"
        )
    fixed = {"protocol", "trials"}
    taken = {key: getattr(own, key) for key in own.model_fields_set - fixed}
    rows = theirs.model
    if own.encodings:
        rows = {name: row.model_copy(update={"encodings": None}) for name, row in rows.items()}
    taken["model"], taken["encoding"] = rows | own.model, theirs.encoding | own.encoding
    for key in ("trials_on", "metric_on"):  # they count for further datasets only
        taken[key] = getattr(own, key) | getattr(theirs, key)
    return theirs.model_copy(update=taken)


def require_same_data(snapshot: Snapshot, datasets: Sequence[Dataset]) -> None:
    known = snapshot.manifest.datasets
    for dataset in datasets:
        if dataset.name in known and dataset.hash != known[dataset.name].hash:
            raise InputError(
                f"{dataset.name} is not the graph that the snapshot used, or has other splits; "
                "give the same files. If an earlier release read them otherwise, leave out --from"
            )


def inherit(
    snapshot: Snapshot, suite: Suite, plans: list[CellPlan], repeats: int | None
) -> list[CellPlan]:
    """Give each plan the snapshot's splits, and its chosen settings if it has that cell.

    `repeats` beyond the snapshot's are searched here.
    """
    chosen = {(each.cell.row, each.cell.dataset): each for each in snapshot.cells}
    inherited = []
    for plan in plans:
        name, theirs = plan.row.name, snapshot.manifest.rows.get(plan.row.name)
        if theirs and theirs.is_users_own != plan.row.info.is_users_own:
            raise InputError(f"the snapshot has another model named {name!r}; rename your class")
        data = snapshot.manifest.datasets.get(plan.dataset.name)
        stored = chosen.get((name, plan.dataset.name))
        cell = stored.cell if stored else None
        if data:
            plan = replace(plan, splits=data.splits)
        searches_anew = not data or (cell and (repeats or 0) > cell.repeats)
        if searches_anew and theirs and _pins_are_unknown(suite.row(plan.row.key_in_suite)):
            raise InputError(
                f"the snapshot does not say what {name} pins, which {plan.dataset.name} needs; "
                "give its suite file with --suite, or leave it out of --models"
            )
        if stored and cell:
            for setting in (setting for search in cell.searches for setting in search.settings):
                if setting not in plan.defaults and not plan.row.error:
                    raise unknown("setting", setting, plan.defaults, f" of {name} in the snapshot")
            own_rule = theirs.stopping.get(plan.dataset.name) if theirs else None
            stopping = (own_rule or plan.protocol).model_dump(include=set(STOPPING))
            protocol = plan.protocol.updated(stopping | {"repeats": cell.repeats})
            plan = _repeating(replace(plan, protocol=protocol), stored)
        inherited.append(plan)
    return inherited


def _repeating(plan: CellPlan, stored: SnapshotCell) -> CellPlan:
    """Each selected fit is to be made as it was: with its settings, its seed and its length."""
    fits = {(fit.repeat, fit.split): fit for fit in stored.fits}
    selections = []
    for search in stored.cell.searches:
        own = [fits[search.repeat, split] for split in search.splits]
        # The snapshot may not have known every setting.
        settings = plan.defaults | plan.row.info.migrated(search.settings, own[0])
        wanted = [WantedFit(settings, fit.split, fit.length, fit.bar) for fit in own]
        selections.append(Selection(search.trials, wanted))
    seeds = {key: fit.seed for key, fit in fits.items()}
    return replace(
        plan, inherited=selections, inherited_space=stored.cell.space, inherited_seeds=seeds
    )


def _pins_are_unknown(row: Row) -> bool:
    """A row that is named after no model must differ from it, in ways that only its suite says."""
    return row.base is not None and row == Row(base=row.base, encodings=row.encodings)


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
        store.save_copied_cell(cell, each.fits)
