"""The graph that a model is shown in training, in validation and in the test."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.preparation import Preparation, fit_preparation
from harness.protocol import TEMPORAL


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
    """All three are one unless the dataset is inductive."""

    preparation: Preparation
    training: Stage
    validation: Stage
    whole: Stage


def stages_of(dataset: Dataset, split: int) -> Stages:
    return _stages(dataset, split if dataset.inductive else None)


@lru_cache(maxsize=10)
def _stages(dataset: Dataset, split: int | None) -> Stages:
    everyone = np.arange(dataset.num_nodes)
    if split is None:
        preparation = fit_preparation(dataset, slice(None), dataset.rescales)
        features = preparation.apply(dataset) if dataset.described else dataset.features
        whole = Stage(dataset.hash, everyone, features, dataset.links, dataset.weights)
        return Stages(preparation, whole, whole, whole)
    train, val, test = dataset.splits[split]
    in_training = _visible(dataset, np.concatenate([val, test]), latest_of=train)
    preparation = fit_preparation(dataset, in_training, dataset.rescales)
    features = preparation.apply(dataset)

    def stage(name: str, nodes: np.ndarray) -> Stage:
        links, weights = (
            None if matrix is None else matrix[nodes][:, nodes]
            for matrix in (dataset.links, dataset.weights)
        )
        return Stage(f"{dataset.hash} {split} {name}", nodes, features[nodes], links, weights)

    return Stages(
        preparation,
        stage("training", in_training),
        stage("validation", _visible(dataset, test, latest_of=val)),
        stage("whole", everyone),
    )


def _visible(dataset: Dataset, hidden: np.ndarray, latest_of: np.ndarray) -> np.ndarray:
    """Under temporal splits, an unlabelled node is hidden too until its time has come."""
    visible = np.ones(dataset.num_nodes, bool)
    if dataset.split_scheme == TEMPORAL and dataset.times is not None:
        visible = dataset.times <= dataset.times[latest_of].max()
    visible[hidden] = False
    return np.flatnonzero(visible)
