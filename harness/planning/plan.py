"""Plans a study's cells, and checks every name, graph and piece of code before any training."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from harness.data.audit_report import reading_summary
from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.load import Source
from harness.data.schemes import USUAL_SCHEME
from harness.data.variants import with_budget, with_homophily, with_variants
from harness.errors import InputError
from harness.limits import MOST_SPLITS
from harness.output import console
from harness.planning.cells import CellPlan, plan_cells
from harness.planning.datasets import dataset_for_run
from harness.planning.join import inherit, require_same_data
from harness.planning.names import by_name, check_suite_names, check_table_names
from harness.planning.practice import PracticePlan, with_practices
from harness.planning.rehearsals import Rehearsals
from harness.planning.repeats import cell_repeats
from harness.planning.reruns import continuing, rows_to_rerun
from harness.planning.resolve import Resolved, resolve
from harness.planning.rows import plan_rows
from harness.planning.starts import with_starts
from harness.results.store import Store
from harness.study.columns import Columns
from harness.study.protocol import NO_LISTS
from harness.study.request import Request
from harness.study.study import Study
from harness.workers.machine import Machine


@dataclass(frozen=True)
class Plan:
    request: Request
    resolved: Resolved
    machine: Machine
    rows: list[str]
    datasets: list[Dataset]
    cells: list[CellPlan]
    practices: list[PracticePlan]  # those that must come before the cells


def plan_request(request: Request) -> Plan:
    resolved, say = resolve(request), console(request.quiet).print
    study, snapshot = resolved.study, resolved.snapshot
    models = _chosen("models", request, resolved)
    sources = by_name(_chosen("datasets", request, resolved))
    theirs = [*snapshot.manifest.rows, *snapshot.manifest.datasets] if snapshot else []
    check_suite_names(resolved.suite.study, [*sources, *theirs])
    machine = Machine(request.jobs, request.device, request.scheduler, request.max_fit_time)
    machine.check()
    with closing(Rehearsals(request.max_fit_time, say)) as rehearsals:
        encodings = request.objects.get("encodings")
        rows = plan_rows(study, models, encodings, list(sources), rehearsals.import_fault)
        rerun = rows_to_rerun(request.rerun, rows)
        datasets = [
            each for name in sources for each in _loaded(name, sources[name], request, resolved)
        ]
        datasets += map(with_homophily, sorted(set(study.homophily)))
        rows = [rehearsals.rehearsed(row, study, datasets) for row in rows]
    _require_the_named_task(request.columns.task, datasets)
    _require_a_use_for_every_option(request, datasets, study)
    _require_the_named_splits(request.study.splits or 0, datasets)
    earlier = resolved.earlier.rows if resolved.earlier else ()
    check_table_names(
        study,
        resolved.suite.study,
        rows,
        [*theirs, *earlier, *(dataset.name for dataset in datasets)],
    )
    rows = with_starts(rows, request.starts, resolved, say)
    rows = continuing(rows, Store(resolved.folder), rerun, say)
    repeats_of = partial(cell_repeats, request, resolved)
    cells = plan_cells(study, rows, datasets, machine.devices[0], repeats_of)
    if snapshot:
        require_same_data(snapshot, datasets)
        cells = [inherit(snapshot, cell) for cell in cells]
    cells = [replace(cell, keep_weights=request.keep_weights) for cell in cells]
    cells, practices = with_practices(cells, resolved.folder, rerun)
    for own in (each for each in datasets if each.described and not each.variant):
        say(reading_summary(own))
    used = [each for each in datasets if any(cell.dataset is each for cell in cells)]
    return Plan(request, resolved, machine, [row.name for row in rows], used, cells, practices)


def _chosen(kind: str, request: Request, resolved: Resolved) -> Sequence[Any]:
    if not (chosen := request.objects.get(kind, getattr(resolved.study, kind))):
        raise InputError(f"there are no {kind} to run; name some in the suite or with --{kind}")
    return chosen


def _loaded(name: str, source: Source, request: Request, resolved: Resolved) -> list[Dataset]:
    """The dataset as the study has it, and then its variants."""
    study, columns = resolved.study, Columns()
    known = resolved.earlier.datasets.get(name) if resolved.earlier else None
    remembered = Columns.of(known.columns if known else None)
    for declared in (remembered, study.columns.get(name, Columns()), request.columns):
        columns = declared.after(columns)
    shared = resolved.snapshot.manifest.datasets.get(name) if resolved.snapshot else None
    dataset = dataset_for_run(source, columns, study, as_in=shared)
    budgets = sorted(set(study.budgets) - {study.on(name, "trials")})
    variants = with_variants(dataset, study.label_shares, study.edge_noise)
    return [*variants, *(with_budget(dataset, trials) for trials in budgets)]


def _require_the_named_splits(wanted: int, datasets: list[Dataset]) -> None:
    """Refuse more splits than any graph has. A graph with fewer uses all of its own."""
    most = max(datasets, key=lambda dataset: len(dataset.splits))
    if wanted > (available := len(most.splits)):
        other = "" if available == MOST_SPLITS else f", or a --split-scheme such as {USUAL_SCHEME}"
        raise InputError(
            f"{most.name} has {available} splits, not {wanted}; use --splits {available} or "
            f"less{other}"
        )


def _require_a_use_for_every_option(
    request: Request, datasets: list[Dataset], study: Study
) -> None:
    of_files = request.columns.updated({"task": None, "positive": None}).as_flags()
    if of_files and all(each.name_in_suite in CATALOG and not each.described for each in datasets):
        raise InputError(f"{of_files[0]} describes a graph of your own; leave it out, or name one")
    trials = {study.on(each.name_in_suite, "trials") for each in datasets} | set(study.budgets)
    if trials == {1} and request.starts not in ([], [NO_LISTS]):
        raise InputError("one trial runs the defaults only; raise --trials, or leave out --starts")


def _require_the_named_task(task: str | None, datasets: list[Dataset]) -> None:
    if task and all(dataset.target.task != task for dataset in datasets):
        first = datasets[0]
        raise InputError(f"the task of {first.name} is {first.target.task}; leave out --task")
