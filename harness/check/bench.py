"""The small, awkward graph that every check runs on."""

import numpy as np
from scipy import sparse

from harness.fit.task import Supervision
from harness.model import Graph
from harness.ops.links import binary_links

NODES, CLASSES, FEATURES = 60, 3, 24
LABELS = np.arange(NODES) % CLASSES
SPLIT = Supervision(
    np.arange(0, NODES, 2), LABELS[::2], np.arange(1, NODES, 2), LABELS[1::2], "accuracy"
)


class CheckFailed(Exception):
    """A broken promise, as opposed to an error in the model's code."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise CheckFailed(otherwise)


def awkward_graph(dense: bool = False, edges: int = 150) -> Graph:
    """Directed, in two components, with isolated nodes and a node without features."""
    random = np.random.default_rng(0)
    pairs = random.integers(0, 27, (edges, 2)) + 27 * random.integers(0, 2, (edges, 1))
    features = random.random((NODES, FEATURES)) * (random.random((NODES, FEATURES)) < 0.1)
    features += random.normal(size=features.shape) if dense else 0
    features[np.arange(NODES), LABELS] = 1
    features[7] = 0
    links = binary_links(pairs[:, 0], pairs[:, 1], NODES)
    return Graph(sparse.csr_array(features, dtype=np.float32), links, CLASSES)
