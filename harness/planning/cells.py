"""Turns rows and datasets into cells, and a cell's wanted fits into tasks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle
from typing import Any

import torch

from harness.data.dataset import Dataset
from harness.data.stages import Stage, stages_of
from harness.errors import InputError
from harness.fit.task import GraphData, LaterGraph, Supervision, Task
from harness.fit.training import LOOP_REVISION
from harness.model.space import Choice, Settings, Space, within
from harness.planning.rows import RowPlan
from harness.planning.sizes import SizeLimit
from harness.plugins.own_ranges import moved_into, with_ranges
from harness.plugins.pairs import joint_trials, prefixed, prefixed_space
from harness.plugins.settings import pin
from harness.plugins.spaces import first_trials, search_space
from harness.results.practice import Practice, PracticeFiles
from harness.results.records import Cell, digest
from harness.search.lists import opening_list
from harness.search.problem import FitRequest, Problem, stopping_rule
from harness.search.tuning import Selection
from harness.study.protocol import STOPPING, Length, Protocol
from harness.study.study import Study
from harness.targets import Target

# Larger weights are kept only on request, so that a folder stays small.
USUAL_WEIGHT_BYTES = 500_000


@dataclass(frozen=True)
class Inherited:
    """A snapshot's choices, to repeat."""

    selections: list[Selection] = field(default_factory=list)
    seeds: dict[tuple[int, int], int] = field(default_factory=dict)  # by repeat and split
    cell: Cell | None = None  # its record there


@dataclass(frozen=True, eq=False)
class CellPlan:
    row: RowPlan
    dataset: Dataset
    protocol: Protocol
    trials: int
    splits: int
    device: str
    defaults: Settings
    space: Space = field(default_factory=dict)
    try_first: list[Settings] = field(default_factory=list)
    practices: list[PracticeFiles] = field(default_factory=list)  # the backbone's, the encoding's
    inherited: Inherited = field(default_factory=Inherited)
    keep_weights: bool = False

    @property
    def written_space(self) -> dict[str, str]:
        own = {name: repr(values) for name, values in self.space.items()}
        return self.inherited.cell.space if self.inherited.cell else own

    @property
    def searches_to_make(self) -> int:
        searches = len(self.protocol.searches(self.splits))
        return max(searches - len(self.inherited.selections), 0) if self.is_tuned else 0

    @property
    def is_tuned(self) -> bool:
        return self.trials > 1 and bool(self.space)

    @property
    def title(self) -> str:
        return f"{self.row.name} on {self.dataset.name}"

    @cached_property
    def effort(self) -> float:
        return effort(self.dataset)

    @property
    def expected_fits(self) -> int:
        splits_a_search = len(self.protocol.searches(self.splits)[0][1])
        further_trials = self.searches_to_make * (self.trials - 1) * splits_a_search
        return self.splits * self.protocol.repeats + further_trials

    def practice_results(self) -> list[Practice]:
        return [practice for files in self.practices if (practice := files.read())]

    def _opening_list(self, practices: list[Practice], seed: int) -> list[Settings]:
        """Pair the backbone's list with the encoding's, which may be shorter."""
        lists = [each for practice in practices if (each := opening_list(practice, seed))]
        joined = lists[0] if lists else []
        for further in lists[1:]:
            joined = [first | second for first, second in zip(joined, cycle(further))]
        return [within(self.space, settings) for settings in joined]

    def _starts(self) -> list[Settings]:
        """Leave out winners on this very graph, whose other splits trained on its test nodes."""
        nodes, features = self.dataset.num_nodes, self.dataset.feature_hash
        others = (
            x for x in self.row.info.starts if x.nodes != nodes and x.feature_hash != features
        )
        return [within(self.space, each.settings) for each in others]

    def _weights_up_to(self, final: bool) -> float:
        """Return the most bytes of weights to keep.

        A user's graph may be gone when they are wanted.
        """
        if self.keep_weights and final:
            return math.inf
        return USUAL_WEIGHT_BYTES if self.dataset.described and not self.dataset.variant else 0

    @cached_property
    def _shrink(self) -> Callable[[Settings], Settings]:
        if (limit := self.protocol.max_parameters) is None:
            return dict
        return SizeLimit(limit, self.row.code, self.dataset, self.space).shrink

    def seed_for(self, repeat: int, *purpose: str | int) -> int:
        """Return the seed, the same for every model and graph, so that rows are paired split by
        split.
        """
        later = ["repeat", repeat] if repeat else []
        return int(digest(self.protocol.seed, *purpose, *later)[:7], 16)

    def problem(self, splits: list[int], repeat: int = 0) -> Problem:
        val_nodes = len(self.dataset.splits[splits[0]].val) * len(splits)
        seed, practices = self.seed_for(repeat, "sampler", splits[0]), self.practice_results()
        return Problem(
            defaults=self._shrink(self.defaults),
            space=self.space,
            trials=self.trials,
            splits=splits,
            standard_error=lambda merit: self.dataset.scorer.standard_error(merit, val_nodes),
            patience=self.protocol.patience,
            seed=seed,
            chance=supervision_of(self.dataset, splits[0]).chance(),
            traits=self.row.traits,
            importance=practices[0].importance if practices else {},
            try_first=self.try_first,
            starts=self._starts(),
            opening_list=self._opening_list(practices, seed),
            shrink=self._shrink,
            screening=self.row.pair.screening(self.dataset.num_nodes, self.defaults),
        )

    def task(self, wanted: FitRequest, repeat: int = 0) -> Task:
        """Describe a fit.

        Its key covers all that its numbers depend on, so no pause or other trial.
        """
        data, split = self.dataset, wanted.split
        seed = self.inherited.seeds.get((repeat, split), self.seed_for(repeat, "final", split))

        def key_for(length: Length) -> str:
            rule = stopping_rule(self.protocol, length).model_dump(include=set(STOPPING))
            return digest(
                [data.hash, data.scorer.identity, split],
                [self.row.fits_identity, wanted.settings, seed, torch.device(self.device).type],
                [LOOP_REVISION, rule, length],
            )

        return Task(
            key=key_for(wanted.length),
            continues=key_for("trial") if wanted.length == "longer" else "",
            pause_at=wanted.pause_at,
            title=f"{self.title}, split {split}",
            code=self.row.code,
            settings=wanted.settings,
            protocol=stopping_rule(self.protocol, wanted.length),
            split=split,
            repeat=repeat,
            seed=seed,
            final=wanted.final,
            device=self.device,
            length=wanted.length,
            to_beat=wanted.to_beat,
            weights_up_to=self._weights_up_to(wanted.final),
            **shown_to_a_fit(data, split),
        )


def shown_to_a_fit(data: Dataset, split: int) -> dict[str, Any]:
    """The fields of a task that hold its graphs and labels."""
    stages, (train, val, _) = stages_of(data, split), data.splits[split]
    places = stages.training.positions(train), stages.validation.positions(val)
    supervision = replace(supervision_of(data, split), train_nodes=places[0], val_nodes=places[1])
    shown: dict[str, Any] = {
        "graph": graph_data(stages.training, data.target),
        "supervision": supervision,
    }

    def later(stage: Stage) -> LaterGraph:
        old = stage.positions(stages.training.nodes)
        return LaterGraph(graph_data(stage, data.target), stage.nodes, old, stage.positions(train))

    if data.inductive:
        predicted = [stages.whole] if stages.test is stages.whole else [stages.whole, stages.test]
        shown |= {"validation": later(stages.validation), "predicted": tuple(map(later, predicted))}
    return shown


def supervision_of(data: Dataset, split: int) -> Supervision:
    (train, val, _), labels = data.splits[split], data.labels
    target = data.target.fitted(labels[train], data.metric)
    return Supervision(train, labels[train], val, labels[val], target, data.scorer)


def graph_data(stage: Stage, target: Target) -> GraphData:
    return GraphData(
        stage.key, stage.features, stage.links, target.width, stage.weights, target.task
    )


def row_search(
    study: Study, row: RowPlan, dataset: str, directed: bool
) -> tuple[Settings, Space, list[Settings]]:
    """A row's defaults, its space and its first trials, with those of its encoding."""
    size = study.spaces
    model, encoding = row.pair.model, row.pair.encoding
    pinned, of_encoding = row.pins(study, dataset)
    defaults = pin(model, pinned, row.name)
    space, first = search_space(model, pinned, directed, size), first_trials(model, pinned)
    if encoding is not None:
        defaults |= prefixed(pin(encoding, of_encoding, row.name))
        space |= prefixed_space(search_space(encoding, of_encoding, directed, size))
        first = joint_trials(defaults, first, first_trials(encoding, of_encoding))
    if row.error or not (ranges := study.ranges_of(row.key_in_suite)):
        return defaults, space, first
    space = with_ranges(space, ranges, row.pair, {*pinned, *prefixed(of_encoding)}, row.name)
    replaced = {name: space[name] for name in ranges if name in space}
    return moved_into(replaced, defaults), space, [moved_into(replaced, each) for each in first]


def plan_cells(
    study: Study,
    rows: list[RowPlan],
    datasets: list[Dataset],
    device: str,
    repeats_of: Callable[[RowPlan, str], int],
) -> list[CellPlan]:
    """Plan every cell. Cheap datasets come first, and each is finished before the next."""
    cells = []
    for dataset in sorted(datasets, key=effort):
        splits = len(dataset.splits[: study.on(dataset.name_in_suite, "splits")])
        trials = study.on(dataset.name_in_suite, "trials")
        if dataset.variant and dataset.variant.kind == "budget":
            trials = int(dataset.variant.amount)
        for row in rows:
            if not row.info.runs_on(dataset.name, dataset.variant):
                continue
            protocol = study.protocol_of(row.key_in_suite, dataset.name_in_suite)
            protocol = protocol.updated({"repeats": repeats_of(row, dataset.name)})
            defaults, space, first = row_search(study, row, dataset.name_in_suite, dataset.directed)
            if dataset.has_unit_rows and "features" in space:  # both values would give one fit
                space = space | {"features": Choice(defaults["features"])}
            search = defaults, space, first
            cells.append(CellPlan(row, dataset, protocol, trials, splits, device, *search))
    if not cells:
        raise InputError("the suite's `only` keeps every model off these datasets; name others")
    return cells


def effort(dataset: Dataset) -> float:
    """An epoch's rough relative cost, for ordering cells and estimating the time left."""
    return 400 + dataset.num_nodes + dataset.num_edges / 30 + dataset.features.nnz / 200
