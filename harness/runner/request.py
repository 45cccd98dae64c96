"""What the command line or the Python API asked for, and its checking before any training."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.data.audit_report import reading_summary
from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.load import Source
from harness.data.own.columns import Columns, columns_of
from harness.data.variants import with_budget, with_variants
from harness.errors import InputError, ResultsError
from harness.escape import file_stem
from harness.plugins.find import EncodingSpec, ModelSpec
from harness.protocol import NO_LISTS, invalid
from harness.results.evaluations import Evaluations
from harness.results.layout import Layout, read_manifest, read_record
from harness.results.records import Cell, Manifest
from harness.results.snapshot import Snapshot, load_snapshot
from harness.runner.datasets import dataset_for_run
from harness.runner.join import inherit, require_same_data, suite_of
from harness.runner.names import by_name, check_suite_names, check_table_names
from harness.runner.plan import CellPlan, plan_cells
from harness.runner.progress import console
from harness.runner.rehearsals import Rehearsals
from harness.runner.reruns import rows_to_rerun
from harness.runner.rows import plan_rows
from harness.runner.starts import evaluations_in, source_name, with_lists
from harness.studies.suite import Suite, load_suite
from harness.workers.machine import Machine

DEFAULT_SUITE = "demo"


@dataclass(frozen=True)
class Request:
    """None leaves a choice to the suite. `overrides` are keys of the suite or of its protocol."""

    suite: str | Path | None = None
    models: Sequence[ModelSpec] | None = None
    datasets: Sequence[Source] | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    encodings: Sequence[EncodingSpec] | None = None
    from_results: str | Path | None = None
    starts: Sequence[str | Path] = ()
    columns: Columns | None = None
    rerun: Sequence[str] = ()
    machine: Machine = field(default_factory=Machine)
    out: str | Path | None = None
    track: bool = True
    quiet: bool = False
    with_figures: bool = True
    keep_weights: bool = False
    deadline: float = math.inf  # on the monotonic clock

    @cached_property
    def snapshot(self) -> Snapshot | None:
        return None if self.from_results is None else load_snapshot(Path(self.from_results))

    @property
    def name(self) -> str:
        if self.snapshot:
            return f"from-{file_stem(self.snapshot.manifest.suite)}"
        return Path(self.suite or DEFAULT_SUITE).stem

    @property
    def folder(self) -> Path:
        return Path(self.out or Path("results") / self.name).expanduser()


@dataclass(frozen=True)
class Plan:
    suite: Suite
    rows: list[str]
    datasets: list[Dataset]
    cells: list[CellPlan]
    rerun: set[str]
    starts: list[Evaluations]


def plan_request(request: Request) -> Plan:
    earlier = read_manifest(Layout(request.folder), [])
    _refuse_a_retired_folder(request, earlier)
    suite = _suite(request)
    named_repeats = request.overrides.get("repeats") is not None or (
        not request.snapshot and "repeats" in suite.protocol.model_fields_set
    )
    if earlier:
        suite = suite.model_copy(update={"protocol": suite.protocol.continuing(earlier.protocol)})
    suite, starts = _with_starts(suite, request, earlier)
    models = suite.models if request.models is None else request.models
    specs = suite.datasets if request.datasets is None else request.datasets
    for kind, chosen in (("models", models), ("datasets", specs)):
        if not chosen:
            raise InputError(f"there are no {kind} to run; name some in the suite or with --{kind}")
    named = by_name(specs)
    if not request.snapshot:
        check_suite_names(suite, named)
    elif request.suite:
        known = {**request.snapshot.manifest.datasets, **named}
        check_suite_names(load_suite(request.suite), known)
    request.machine.check()
    table = earlier or (request.snapshot.manifest if request.snapshot else None)
    say = console(request.quiet).print
    with closing(Rehearsals(request.machine.max_fit_time, say)) as rehearsals:
        rows = plan_rows(suite, models, request.encodings, list(named), rehearsals.import_fault)
        rerun = rows_to_rerun(request.rerun, rows)
        datasets = [
            each for name in named for each in _loaded(request, suite, name, named[name], table)
        ]
        rows = [rehearsals.rehearsed(row, suite, datasets) for row in rows]
    theirs = request.snapshot.manifest.rows if request.snapshot else ()
    check_table_names(suite, rows, [*theirs, *(dataset.name for dataset in datasets)])
    cells = plan_cells(suite, rows, datasets, request.machine.devices[0])
    if not cells:
        raise InputError("the suite's `only` keeps every model off these datasets; name others")
    cells = with_lists(cells, starts)
    if request.snapshot:
        require_same_data(request.snapshot, datasets)
        cells = inherit(request.snapshot, suite, cells, request.overrides.get("repeats"))
    cells = [_as_in_folder(cell, request, named_repeats) for cell in cells]
    cells = [replace(cell, keep_weights=request.keep_weights) for cell in cells]
    _refuse_a_retired_search(cells)
    if table and (
        request.models or request.encodings
    ):  # more repeats for some rows leave the others be
        protocol = suite.protocol.updated({"repeats": table.protocol.repeats})
        suite = suite.model_copy(update={"protocol": protocol})
    for own in (each for each in datasets if not (each.citation or each.variant)):
        say(reading_summary(own))
    used = {cell.dataset.name for cell in cells}
    return Plan(
        suite,
        [row.name for row in rows],
        [each for each in datasets if each.name in used],
        cells,
        rerun,
        starts,
    )


def _with_starts(
    suite: Suite, request: Request, earlier: Manifest | None
) -> tuple[Suite, list[Evaluations]]:
    """A folder or snapshot keeps its starts, so they need be named only once."""
    table = request.snapshot.manifest if request.snapshot else earlier
    if not request.starts:
        return suite, table.starts if table else []
    has_lists = list(request.starts) != [NO_LISTS]
    sources = [load_snapshot(Path(each)) for each in request.starts if has_lists]
    protocol = suite.protocol.updated({"starts": list(map(source_name, sources)) or [NO_LISTS]})
    if request.snapshot and protocol.starts != suite.protocol.starts:
        raise InputError("--from fixes the protocol and the budget; leave out --starts")
    return suite.model_copy(update={"protocol": protocol}), list(map(evaluations_in, sources))


def _refuse_a_retired_folder(request: Request, earlier: Manifest | None) -> None:
    if earlier and earlier.protocol.is_retired and not request.snapshot:
        raise ResultsError(
            f"{request.folder} is from an earlier release, whose search is retired, and can only "
            "be read; choose another --out, and add --from with this folder to repeat its cells "
            "as they were tuned"
        )


def _refuse_a_retired_search(cells: list[CellPlan]) -> None:
    for cell in cells:
        if cell.protocol.is_retired and cell.searches_to_make:
            raise ResultsError(
                f"{cell.row.name} on {cell.dataset.name} would have to be tuned, and the search "
                "that made these results is retired; leave out --from, and name its rivals in "
                "--models, to tune them all alike"
            )


def _as_in_folder(plan: CellPlan, request: Request, named_repeats: bool) -> CellPlan:
    """A cell keeps the repeats that it has, unless others are named."""
    path = Layout(request.folder).cell(plan.row.name, plan.dataset.name)
    stored = read_record(Cell, path, [])
    repeats = request.overrides.get("repeats")
    if stored and not named_repeats:
        repeats = stored.repeats
    if repeats:
        plan = replace(plan, protocol=plan.protocol.updated({"repeats": repeats}))
    return plan


def _suite(request: Request) -> Suite:
    given = {key: value for key, value in request.overrides.items() if value is not None}
    if not request.snapshot:
        return _with_overrides(load_suite(request.suite or DEFAULT_SUITE), given)
    for name in given.keys() - {"repeats"}:
        flag = f"--{name.replace('_', '-')}"
        raise InputError(f"--from fixes the protocol and the budget; leave out {flag}")
    read = Path(str(request.from_results)).expanduser().resolve()
    if request.folder.resolve() in (read, read.parent if read.is_file() else read):
        raise InputError("--out is the folder that --from reads; choose another --out")
    own_suite = load_suite(request.suite) if request.suite else None
    suite = suite_of(request.snapshot, own_suite)
    own = [name for name in suite.datasets if name not in CATALOG]
    if own and request.datasets is None and not (own_suite and own_suite.datasets):
        raise InputError(f"{own[0]} is not a built-in dataset; give its path with --datasets")
    return _with_overrides(suite, given) if given else suite


def _with_overrides(suite: Suite, given: dict[str, Any]) -> Suite:
    own = {key: value for key, value in given.items() if key in Suite.model_fields}
    rules = {key: value for key, value in given.items() if key not in own}
    own["protocol"] = suite.protocol.updated(rules)
    if "trials" in own:
        own["trials_on"] = {}
    if "metric" in rules:
        own["metric_on"] = {}
    try:
        return Suite.model_validate(dict(suite) | own)
    except ValidationError as error:
        raise invalid(error) from None


def _loaded(
    request: Request, suite: Suite, name: str, source: Source, table: Manifest | None
) -> list[Dataset]:
    """The dataset as the protocol has it, and then its variants."""
    where = f"in the suite, columns.{name}."
    columns = request.columns or columns_of(suite.columns.get(name), where)
    earlier = table.datasets.get(name) if table else None
    dataset = dataset_for_run(source, columns, suite.protocol, suite.metric_on.get(name), earlier)
    budgets = [
        with_budget(dataset, n) for n in sorted(set(suite.budgets) - {suite.trials_for(name)})
    ]
    return [*with_variants(dataset, suite.label_shares, suite.edge_noise), *budgets]
