"""A cell's trained models: loads their weights, refits the missing ones, and scores a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from harness.data.dataset import Dataset
from harness.data.preparation import Preparation
from harness.data.stages import stages_of
from harness.errors import Declined, InputError, ResultsError
from harness.fit.building import rebuilt
from harness.fit.execute import execute
from harness.fit.methods import method_logits
from harness.fit.task import Code, GraphData, Task
from harness.fit.transfer import as_state, give_labels, load_into, reads_labels
from harness.model import Model
from harness.model.earlier import EarlierGraph
from harness.model.randomness import own_streams
from harness.model.space import Settings
from harness.planning.cells import shown_to_a_fit
from harness.plugins.pairs import LoadedPair
from harness.results import migrate
from harness.results.layout import read_record
from harness.results.nodes import PARTS, Nodes
from harness.results.predictions import REPAIR, load_predictions, load_target
from harness.results.read import CellResult, Results
from harness.results.records import Fit
from harness.results.store import Store
from harness.results.weights import Weights, load_weights
from harness.search.problem import stopping_rule

# Predictions that differ by less come from the same weights.
SAME_WITHIN = 1e-4
CHANGED = (
    "{} has changed since it was trained; give its code and files as they were, or run it again"
)


@dataclass(frozen=True)
class TrainedFit:
    results: Results
    cell: CellResult
    key: str
    fit: Fit
    code: Code
    loaded: LoadedPair

    @property
    def settings(self) -> Settings:
        (search,) = (search for search in self.cell.searches if self.key in search.finals)
        stored = self.results.manifest.rows[self.cell.row].migrated(search.settings, self.fit)
        return self.loaded.pair.default_settings() | stored

    @property
    def _place_of_preparation(self) -> Path:
        known = self.results.manifest.datasets[self.cell.dataset]
        return self.results.layout.preparation(
            known.hash, self.fit.split if known.inductive else None
        )

    def stored(self) -> tuple[Weights, Preparation] | None:
        weights = load_weights(self.results.layout.weights(self.key))
        preparation = read_record(Preparation, self._place_of_preparation, [])
        return (weights, preparation) if weights and preparation else None

    def refit(self, dataset: Dataset, warn: Callable[[str], None]) -> None:
        """Train again with the same seed and settings, which on this machine gives the same
        weights.
        """
        manifest, fit = self.results.manifest, self.fit
        protocol = manifest.rows[self.cell.row].stopping.get(dataset.name, manifest.study.protocol)
        task = Task(
            key=self.key,
            code=self.code,
            settings=self.settings,
            protocol=stopping_rule(protocol, fit.length),
            split=fit.split,
            repeat=fit.repeat,
            seed=fit.seed,
            final=True,
            device="cpu",
            title="",
            weights_up_to=np.inf,
            **shown_to_a_fit(dataset, fit.split),
        )
        with own_streams(fit.seed):
            outcome = execute(task)
        if outcome.predictions is None:
            reason = outcome.fit.reason if outcome.fit else outcome.error
            raise ResultsError(f"{self.cell.row} could not be refitted: {reason}")
        if outcome.weights is None:
            raise Declined("its state holds more than arrays, numbers and text, and cannot be kept")
        stored = load_predictions(self.results, self.key)
        if (gap := np.abs(outcome.predictions - stored).max()) > SAME_WITHIN * np.abs(stored).max():
            warn(
                f"warning: refitted on split {fit.split}, {self.cell.row} differs from the fit "
                f"that the table scored, by up to {gap:.2g} in a prediction. The machine, a "
                "library or the model has changed."
            )
        preparation = stages_of(dataset, fit.split).preparation
        store = Store(self.results.layout.folder)
        store.save_weights(self.key, outcome.weights, self._place_of_preparation, preparation)

    def predictions(
        self,
        later: Dataset,
        places: np.ndarray,
        nodes: Nodes | None,
        weights: Weights,
        preparation: Preparation,
    ) -> np.ndarray:
        """Score a later graph. `places` locate the run's nodes in it, with -1 for any that left."""
        trained_by = [migrate.identity(each, later.weights is not None) for each in weights.code]
        if trained_by != self.code.identities:
            raise InputError(CHANGED.format(self.cell.row))
        target = replace(load_target(self.results, self.cell.dataset), **weights.target)
        features, kept = preparation.apply(later), np.flatnonzero(places >= 0)
        data = GraphData("", features, later.links, target.width, later.weights, target.task)
        earlier = EarlierGraph(weights.fitted, len(places), kept, places[kept])
        graph = data.on(torch.device("cpu")).view(earlier=earlier)
        with self.loaded.active():
            state = as_state(weights, self.loaded.pair.model)
            model = rebuilt(self.loaded, graph, self.settings, self.fit.seed, state)
            load_into(model, state)
            if reads_labels(model):
                if nodes is None:
                    raise ResultsError(f"{self.results.layout.folder} lacks the labels; {REPAIR}")
                train = kept[nodes.parts[self.fit.split, kept] == PARTS.index("train")]
                if not len(train) and not isinstance(model, Model):  # which may learn without
                    raise Declined("it reads its training nodes' labels, and none of them is there")
                give_labels(model, places[train], target.encoded(nodes.labels[train]))
            return target.predictions(method_logits(model, torch.arange(later.num_nodes)).numpy())
