"""Checks what the command line or the Python API asked for, then runs it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib
import psutil
import torch
from pydantic import ValidationError

from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.load import dataset_name, load_dataset
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import ModelSource
from harness.running.memory import memory_limit
from harness.running.plan import CellPlan, plan_cells, plan_rows
from harness.running.pool import Pool, Workers
from harness.running.probe import probe
from harness.running.reference import inherit, require_same_data, suite_of
from harness.running.study import run_study
from reports.escape import file_stem
from reports.results import CellResult, Results
from reports.shared import Reference, load_reference
from reports.table import Table
from studies.errors import InputError, unknown
from studies.suite import Suite, load_suite

BYTES_PER_WORKER = 2e9
DEFAULT_SUITE = "demo"
OVERRIDES = ("trials", "splits", "selection", "seed")


@dataclass(frozen=True)
class Request:
    """None leaves a choice to the suite."""

    suite: str | Path | None = None
    models: Sequence[ModelSource] | None = None
    datasets: Sequence[str | Dataset] | None = None
    trials: int | None = None
    splits: int | None = None
    selection: str | None = None
    seed: int | None = None
    jobs: int | None = None
    device: str = "cpu"
    out: str | Path | None = None
    track: bool = True
    quiet: bool = False
    scheduler: str | None = None
    deadline: float = math.inf  # on the monotonic clock
    from_results: str | Path | None = None
    with_figures: bool = True

    @cached_property
    def reference(self) -> Reference | None:
        return None if self.from_results is None else load_reference(Path(self.from_results))

    @property
    def name(self) -> str:
        if self.reference:
            return f"from-{file_stem(self.reference.manifest.suite)}"
        return Path(self.suite or DEFAULT_SUITE).stem

    @property
    def folder(self) -> Path:
        return Path(self.out or Path("results") / self.name).expanduser()


def fulfil(request: Request) -> tuple[Results, list[CellResult]]:
    """Return everything in the folder, and the cells that were asked for."""
    suite, datasets, plans = _plan(request)
    results = run_study(
        request.name,
        suite,
        plans,
        datasets,
        request.folder,
        _workers(request),
        track=request.track,
        quiet=request.quiet,
        deadline=request.deadline,
        reference=request.reference,
        with_figures=request.with_figures,
    )
    asked = {(plan.row.name, plan.dataset.name) for plan in plans}
    return results, [cell for key, cell in results.cells.items() if key in asked]


def estimate(request: Request) -> Table:
    """What the request would cost, without writing anything."""
    return probe(_plan(request)[2], _workers(request))


def _plan(request: Request) -> tuple[Suite, list[Dataset], list[CellPlan]]:
    suite = _suite(request)
    models = suite.models if request.models is None else request.models
    sources = suite.datasets if request.datasets is None else request.datasets
    for kind, chosen in (("models", models), ("datasets", sources)):
        if not chosen:
            raise InputError(f"there are no {kind} to run; name some in the suite or with --{kind}")
    named = _by_name(sources)
    if not request.reference:
        _check_suite_names(suite, named)
    rows = plan_rows(suite, models, list(named))
    _check_machine(request)
    datasets = [s if isinstance(s, Dataset) else load_dataset(s) for s in named.values()]
    plans = plan_cells(suite, rows, datasets, request.device)
    if request.reference:
        require_same_data(request.reference, datasets)
        plans = inherit(request.reference, plans)
    return suite, datasets, plans


def _suite(request: Request) -> Suite:
    if not request.reference:
        return _with_overrides(load_suite(request.suite or DEFAULT_SUITE), request)
    for name in ("suite", *OVERRIDES):
        if getattr(request, name) is not None:
            raise InputError(f"--from fixes the protocol and the budget; leave out --{name}")
    source = Path(str(request.from_results)).expanduser().resolve()
    if request.folder.resolve() in (source, source.parent if source.is_file() else source):
        raise InputError("--out is the folder that --from reads; choose another --out")
    own = [name for name in request.reference.manifest.datasets if name not in CATALOG]
    if own and request.datasets is None:
        raise InputError(f"{own[0]} is not a built-in dataset; give its path with --datasets")
    return suite_of(request.reference)


def _workers(request: Request) -> Workers:
    if request.scheduler is None:
        return Pool(request.jobs or _default_jobs(request.device))
    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask; run pip install "dask[distributed]"')
    from harness.running.cluster import Cluster

    return Cluster(request.scheduler)


def _with_overrides(suite: Suite, request: Request) -> Suite:
    given: dict[str, Any] = {
        name: value for name in OVERRIDES if (value := getattr(request, name)) is not None
    }
    if "trials" in given:
        given["trials_on"] = {}
    try:
        return Suite.model_validate(dict(suite) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} is {problem['input']!r}. {problem['msg']}") from None


def _by_name(sources: Sequence[str | Dataset]) -> dict[str, str | Dataset]:
    named: dict[str, str | Dataset] = {}
    for source in sources:
        name = source.name if isinstance(source, Dataset) else dataset_name(source)
        if named.setdefault(name, source) != source:
            raise InputError(f"two datasets are named {name!r}; rename one file or folder")
    return named


def _check_suite_names(suite: Suite, datasets: Mapping[str, object]) -> None:
    """A misspelt table would otherwise be ignored, and its settings with it."""
    own = (Path(source) for source in suite.datasets)
    known = {*CATALOG, *datasets, *(name for path in own for name in (path.name, path.stem))}
    for name in [*suite.trials_on, *(name for row in suite.model.values() for name in row.on)]:
        if name not in known:
            raise unknown("dataset", name, known, " in the suite")
    for name, row in suite.model.items():
        if row.base is None and ":" not in name and name not in builtin_modules():
            raise unknown("model", name, builtin_modules(), " in the suite")
    if suite.reference is not None and suite.reference not in {*suite.models, *suite.model}:
        raise unknown("reference", suite.reference, {*suite.models, *suite.model}, " in the suite")


def _check_machine(request: Request) -> None:
    memory_limit()
    if request.jobs is not None and request.jobs < 1:
        raise InputError(f"jobs is {request.jobs}; it must be 1 or more")
    try:
        device = torch.device(request.device)
        if request.scheduler is None:  # a cluster's devices are not this machine's
            torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(
            f"torch cannot use the device {request.device!r} here; use --device cpu"
        ) from None


def _default_jobs(device: str) -> int:
    if device != "cpu":
        return 1
    by_memory = int(psutil.virtual_memory().available // BYTES_PER_WORKER)
    return max(1, min(joblib.cpu_count(only_physical_cores=True), by_memory))
