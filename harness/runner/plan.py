"""Turns a suite into cells, and checks every name and setting before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import torch

from harness.data.dataset import Dataset
from harness.errors import InputError, unknown
from harness.fit.task import GraphData, Supervision, Task
from harness.fit.training import LOOP_REVISION
from harness.model import Model
from harness.model.space import Range, Settings
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import ModelSpec, load_model, model_name
from harness.plugins.identity import identity, pinned_identity, source_files
from harness.plugins.settings import pin, search_space
from harness.plugins.tracebacks import own_traceback
from harness.protocol import Protocol
from harness.results.records import RowInfo, Search, digest
from harness.search.problem import Problem
from harness.studies.suite import Suite


@dataclass(frozen=True)
class RowPlan:
    """A table row. `error` holds the traceback if its model could not be imported.

    `identity` is the model's own. `fits_identity` also counts what this row and folder add to it.
    """

    name: str
    key_in_suite: str
    spec: ModelSpec
    model: type[Model]
    info: RowInfo
    identity: str = ""
    fits_identity: str = ""
    source_files: frozenset[Path] = frozenset()
    home: Path = Path()  # the folder of the model's file
    reruns: int = 0
    error: str = ""

    def started_afresh(self, reruns: int) -> "RowPlan":
        """The row under keys that none of its earlier fits and cells has."""
        if not reruns:
            return self
        info = self.info.model_copy(update={"identity": digest(self.info.identity, reruns)})
        salted = digest(self.fits_identity, reruns)
        return replace(self, info=info, fits_identity=salted, reruns=reruns)


@dataclass(frozen=True, eq=False)
class CellPlan:
    row: RowPlan
    dataset: Dataset
    protocol: Protocol
    trials: int
    splits: int
    device: str
    defaults: Settings
    space: dict[str, Range] = field(default_factory=dict)
    inherited: list[Search] = field(default_factory=list)  # a snapshot's choices, to repeat

    def seed_for(self, *purpose: str | int) -> int:
        """Independent of the model and the data, so that rows are paired split by split."""
        return int(digest(self.protocol.seed, *purpose)[:7], 16)

    def problem(self, splits: list[int]) -> Problem:
        val_nodes = len(self.dataset.splits[0].val)
        seed = partial(self.seed_for, "sampler", splits[0])
        return Problem(self.defaults, self.space, self.trials, splits, val_nodes, seed)

    def task(self, settings: Settings, split: int, final: bool) -> Task:
        data, protocol = self.dataset, self.protocol
        train, val, _ = data.splits[split]
        seed = self.seed_for("final" if final else "trial", split)
        stopping = (LOOP_REVISION, protocol.max_epochs, protocol.patience, protocol.keep)
        kind = torch.device(self.device).type
        parts = [data.hash, data.metric, split, self.row.fits_identity, settings, stopping, seed]
        purpose = "final fit" if final else "trial"
        return Task(
            key=digest(*parts, final, *([] if kind == "cpu" else [kind])),
            title=f"{self.row.name} on {data.name}, {purpose} on split {split}",
            model=self.row.spec,
            identity=self.row.identity,
            reruns=self.row.reruns,
            settings=settings,
            graph=GraphData(data.hash, data.features, data.links, data.num_classes),
            supervision=Supervision(train, data.labels[train], val, data.labels[val], data.metric),
            protocol=protocol,
            split=split,
            seed=seed,
            final=final,
            device=self.device,
        )


def plan_rows(suite: Suite, models: Sequence[ModelSpec], datasets: list[str]) -> list[RowPlan]:
    wanted = [
        each for model in models for each in (builtin_modules() if model == "all" else [model])
    ]
    rows: dict[str, RowPlan] = {}
    for model in dict.fromkeys(wanted):
        row = _plan_row(suite, model)
        if rows.setdefault(row.name, row) is not row:
            raise InputError(f"two models are named {row.name!r}; rename one of the classes")
        for dataset in datasets if not row.error else ():
            pin(row.model, suite.resolve(row.key_in_suite, dataset)[1], row.name)
    return list(rows.values())


def plan_cells(
    suite: Suite, rows: list[RowPlan], datasets: list[Dataset], device: str
) -> list[CellPlan]:
    """Cheap datasets come first, and a column is finished before the next is begun."""
    cells = []
    for dataset in sorted(datasets, key=effort):
        splits = suite.splits or len(dataset.splits)
        if splits > len(dataset.splits):
            available = len(dataset.splits)
            raise InputError(
                f"{dataset.name} has {available} splits; use --splits {available} or less"
            )
        trials = suite.trials_on.get(dataset.name, suite.trials)
        for row in rows:
            pinned = {} if row.error else suite.resolve(row.key_in_suite, dataset.name)[1]
            defaults = pin(row.model, pinned, row.name)
            space = search_space(row.model, pinned, dataset.directed)
            cells.append(
                CellPlan(row, dataset, suite.protocol, trials, splits, device, defaults, space)
            )
    return cells


def effort(dataset: Dataset) -> float:
    """An epoch's rough relative cost, for ordering cells and estimating the time left."""
    return 400 + dataset.num_nodes + dataset.num_edges / 30 + dataset.features.nnz / 200


def _plan_row(suite: Suite, model: ModelSpec) -> RowPlan:
    if isinstance(model, str) and ":" not in model:
        if model not in suite.model and model not in builtin_modules() and ".py" not in model:
            raise unknown("model", model, {*suite.model, *builtin_modules(), "all"})
        name = key = model
    else:
        name = model_name(model)
        key = model if isinstance(model, str) else name
    spec = suite.resolve(model, "")[0] if isinstance(model, str) else model
    try:
        loaded = load_model(spec)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        info = RowInfo(model=model_name(spec), identity="", family=Model.family)
        return RowPlan(name, key, spec, Model, info, error=own_traceback(error))
    named = sorted({dataset for row in suite.model.values() for dataset in row.on})
    everywhere = suite.resolve(key, "")[1]
    pinned = {d: own for d in named if (own := suite.resolve(key, d)[1]) != everywhere}
    own_identity = identity(spec, loaded)
    fits_identity = pinned_identity(own_identity, loaded.model, [everywhere, *pinned.values()])
    info = RowInfo(
        model=model_name(spec),
        identity=digest(fits_identity, everywhere, pinned),
        built_in=spec in builtin_modules(),
        family=loaded.model.family,
        citation=loaded.model.citation,
    )
    path, files = source_files(loaded)
    home = path.parent if path else Path.cwd()
    return RowPlan(name, key, spec, loaded.model, info, own_identity, fits_identity, files, home)
