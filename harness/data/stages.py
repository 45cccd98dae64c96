"""The graph that a model is shown in training, in validation and in the test."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.preparation import Preparation, fit_preparation
from harness.study.protocol import TEMPORAL


@dataclass(frozen=True)
class Stage:
    """`nodes` are the numbers that its nodes have in the whole graph, in rising order."""

    key: str
    nodes: np.ndarray
    features: sparse.csr_array
    links: sparse.csr_array
    weights: sparse.csr_array | None

    def positions(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.nodes, nodes)


@dataclass(frozen=True)
class Stages:
    """All are one unless the dataset is inductive."""

    preparation: Preparation
    training: Stage
    validation: Stage
    test: Stage
    whole: Stage  # with what came after the last test node, whose nodes are predicted too


def stages_of(dataset: Dataset, split: int) -> Stages:
    return _stages(dataset, split if dataset.inductive else None)


@lru_cache(maxsize=10)
def _stages(dataset: Dataset, split: int | None) -> Stages:
    everyone = np.arange(dataset.num_nodes)
    if split is None:
        preparation = fit_preparation(dataset, slice(None), dataset.rescales)
        features = preparation.apply(dataset) if dataset.described else dataset.features
        whole = Stage(dataset.hash, everyone, features, dataset.links, dataset.weights)
        return Stages(preparation, whole, whole, whole, whole)
    train, val, test = dataset.splits[split]
    times, edges = dataset.times if dataset.split_scheme == TEMPORAL else None, dataset.timed_edges

    def end_of(part: np.ndarray) -> float:
        return math.inf if times is None else times[part].max()

    def visible(until: float, *hidden: np.ndarray) -> np.ndarray:
        """Say which nodes are visible.

        Under temporal splits even an unlabelled one waits for its time.
        """
        present = everyone if times is None else everyone[times <= until]
        return np.setdiff1d(present, np.concatenate([[], *hidden]))

    preparation = fit_preparation(dataset, visible(end_of(train), val, test), dataset.rescales)
    features = preparation.apply(dataset)

    def stage(name: str, until: float, *hidden: np.ndarray) -> Stage:
        nodes, matrices = visible(until, *hidden), (dataset.links, dataset.weights)
        if edges and edges.times is not None:
            matrices = edges.where(edges.times <= until).matrices(dataset.num_nodes)
        links, weights = (None if x is None else x[nodes][:, nodes] for x in matrices)
        return Stage(f"{dataset.hash} {split} {name}", nodes, features[nodes], links, weights)

    whole = stage("whole", math.inf)
    later = (
        each > end_of(test) for each in (times, edges.times if edges else None) if each is not None
    )
    return Stages(
        preparation,
        stage("training", end_of(train), val, test),
        stage("validation", end_of(val), test),
        stage("test", end_of(test)) if any(map(np.any, later)) else whole,
        whole,
    )
