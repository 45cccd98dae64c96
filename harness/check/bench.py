"""The small, awkward graph that every check runs on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from harness.fit.task import Supervision
from harness.model import Graph
from harness.ops.links import binary_links
from harness.targets import Target
from harness.targets.classes import Classes

NODES, CLASSES, FEATURES = 60, 3, 24
LABELS = np.arange(NODES) % CLASSES
TARGET = Classes(Classes.numbered(LABELS))
EVEN, ODD = np.arange(0, NODES, 2), np.arange(1, NODES, 2)
SPLIT = Supervision(EVEN, LABELS[EVEN], ODD, LABELS[ODD], TARGET, TARGET.metrics["accuracy"])
_ALIKE = np.arange(len(EVEN)) % CLASSES
# For rehearsals, whose stored numbers depend on it.
SMALL_SPLIT = replace(SPLIT, train_labels=_ALIKE, val_labels=_ALIKE)


class CheckFailed(Exception):
    """A broken promise, as opposed to an error in the model's code."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise CheckFailed(otherwise)


def split_like(split: Supervision) -> Supervision:
    """Make a small split with that split's target and its first training labels."""
    labels = split.train_labels[np.arange(len(EVEN)) % len(split.train_labels)]
    return replace(split, train_nodes=EVEN, train_labels=labels, val_nodes=ODD, val_labels=labels)


def awkward_graph(
    dense: bool = False, edges: int = 150, columns: int = FEATURES, target: Target = TARGET
) -> Graph:
    """Make a directed graph of two components, with isolated nodes and a featureless one."""
    random = np.random.default_rng(0)
    pairs = random.integers(0, 27, (edges, 2)) + 27 * random.integers(0, 2, (edges, 1))
    features = random.random((NODES, columns)) * (random.random((NODES, columns)) < 0.1)
    features += random.normal(size=features.shape) if dense else 0
    features[np.arange(NODES), LABELS % columns] = 1
    features[7] = 0
    links = binary_links(pairs[:, 0], pairs[:, 1], NODES)
    return Graph(
        sparse.csr_array(features, dtype=np.float32), links, target.width, task=target.task
    )
