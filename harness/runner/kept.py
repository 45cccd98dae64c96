"""A cell's trained models: loads their weights, refits the missing ones, and scores a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from harness.data.dataset import Dataset
from harness.data.preparation import Preparation
from harness.errors import Declined, InputError, ResultsError
from harness.fit.execute import execute, refusal
from harness.fit.methods import method_logits
from harness.fit.task import Code, GraphData, Task
from harness.fit.transfer import (
    FITS_ONE_GRAPH,
    State,
    as_state,
    can_transfer,
    give_labels,
    graph_bound,
    load_into,
    reads_labels,
)
from harness.model import Model
from harness.model.base import BaseMethod
from harness.model.randomness import own_streams
from harness.model.space import Settings
from harness.plugins.pairs import LoadedPair
from harness.results import migrate
from harness.results.layout import read_record
from harness.results.nodes import PARTS, load_nodes
from harness.results.predictions import REPAIR, load_names
from harness.results.read import CellResult, Results
from harness.results.records import Fit
from harness.results.weights import Weights, load_weights
from harness.runner.keeping import keep_weights
from harness.runner.plan import shown_to_a_fit

# Probabilities that differ by less come from the same weights.
SAME_WITHIN = 1e-4


@dataclass(frozen=True)
class KeptFit:
    results: Results
    cell: CellResult
    key: str
    code: Code
    loaded: LoadedPair

    @property
    def fit(self) -> Fit:
        keys = [key for search in self.cell.searches for key in search.finals]
        return self.cell.fits[keys.index(self.key)]

    @property
    def settings(self) -> Settings:
        (search,) = (search for search in self.cell.searches if self.key in search.finals)
        stored = self.results.manifest.rows[self.cell.row].migrated(search.settings, self.fit)
        return self.loaded.pair.default_settings() | stored

    def stored(self) -> tuple[Weights, Preparation] | None:
        manifest, layout = self.results.manifest, self.results.layout
        split = self.fit.split if manifest.protocol.inductive else None
        path = layout.preparation(manifest.datasets[self.cell.dataset].hash, split)
        weights, preparation = (
            load_weights(layout.weights(self.key)),
            read_record(Preparation, path, []),
        )
        return (weights, preparation) if weights and preparation else None

    def refit(self, dataset: Dataset, warn: Callable[[str], None]) -> None:
        """With the same seed and settings, which on the same machine gives the same weights."""
        if not can_transfer(self.loaded.pair.model):
            raise Declined(FITS_ONE_GRAPH)
        manifest, fit = self.results.manifest, self.fit
        protocol = manifest.rows[self.cell.row].stopping.get(dataset.name, manifest.protocol)
        task = Task(
            key=self.key,
            code=self.code,
            settings=self.settings,
            protocol=protocol.of_length(fit.length),
            bar=fit.bar,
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
        if outcome.log_probabilities is None:
            reason = outcome.fit.reason if outcome.fit else outcome.error
            raise ResultsError(f"{self.cell.row} could not be refitted: {reason}")
        if outcome.weights is None:
            raise Declined("its state holds more than arrays, numbers and text, and cannot be kept")
        stored = np.load(self.results.layout.probabilities(self.key))
        if (gap := np.abs(np.exp(outcome.log_probabilities) - stored).max()) > SAME_WITHIN:
            warn(
                f"warning: refitted on split {fit.split}, {self.cell.row} differs from the fit "
                f"that the table scored, by up to {gap:.2g} in a probability. The machine, a "
                "library or the model has changed."
            )
        keep_weights(self.results.layout, self.key, outcome.weights, dataset, fit.split)

    def probabilities(
        self, graph: Dataset, weights: Weights, preparation: Preparation
    ) -> np.ndarray:
        trained_by = [migrate.identity(each, graph.weights is not None) for each in weights.code]
        if trained_by != self.code.identities:
            raise InputError(
                f"the code of {self.cell.row} has changed since it was trained; give the code as "
                "it was then, or run it again"
            )
        trained_on = self.results.manifest.datasets[self.cell.dataset]
        data = GraphData(
            "", preparation.apply(graph), graph.links, trained_on.classes, graph.weights
        )
        with self.loaded.active():
            model = self._built_on(data)
            state = as_state(weights, model)
            bound = self._graph_bound(data, graph, state)
            load_into(model, state, bound)
            if reads_labels(model):
                give_labels(model, *self._training_labels(graph))
            return method_logits(model, torch.arange(graph.num_nodes)).softmax(dim=1).numpy()

    def _graph_bound(self, data: GraphData, graph: Dataset, state: State) -> set[str]:
        """On a graph of the old size, only a build with one node less shows what fits no other."""
        trained_on = self.results.manifest.datasets[self.cell.dataset]
        if graph.num_nodes != trained_on.nodes or not issubclass(self.loaded.pair.model, Model):
            return set()
        try:
            return graph_bound(self._built_on(_less_one_node(data)), state)
        except Declined:
            has_same_nodes = graph.ids == load_names(self.results, self.cell.dataset).nodes
            if has_same_nodes and (graph.node_ids or graph.feature_hash == trained_on.feature_hash):
                return set()
            raise

    def _built_on(self, data: GraphData) -> BaseMethod:
        graph = data.on(torch.device("cpu"))
        if reason := refusal(self.loaded.pair, graph, self.settings):
            raise Declined(reason)
        with own_streams(self.fit.seed):
            return self.loaded.pair.build(graph, self.settings)

    def _training_labels(self, graph: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Of the training nodes that `graph` has too, by their ids."""
        data = self.results.manifest.datasets[self.cell.dataset]
        if (nodes := load_nodes(self.results.layout, data.hash)) is None:
            raise ResultsError(f"{self.results.layout.folder} lacks the labels; {REPAIR}")
        train = np.flatnonzero(nodes.parts[self.fit.split] == PARTS.index("train"))
        ids = np.array(load_names(self.results, self.cell.dataset).nodes)[train]
        positions = pd.Index(graph.ids).get_indexer(ids)
        return positions[positions >= 0], nodes.labels[train][positions >= 0]


def _less_one_node(data: GraphData) -> GraphData:
    kept = np.delete(np.arange(data.links.shape[0]), np.diff(data.links.indptr).argmax())
    return replace(
        data, features=data.features[kept], links=data.links[kept][:, kept], weights=None
    )
