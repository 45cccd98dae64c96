"""Boosted trees that also read the training labels around a node."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from torch import Tensor

from harness.baselines.boosted_trees import BoostedTrees
from harness.model import Graph
from harness.model.graph import weighted

FOLDS = 5
# The far column is a personalised PageRank, which reaches a node whose neighbours are all new.
ALPHA, STEPS = 0.9, 20


class LabelTrees(BoostedTrees):
    """Three further columns for each output: the mean training label one step away, two steps
    away, and by PageRank. A training node gets them from the other folds, so never its own label.
    """

    revision = 1

    def receive_labels(self, nodes: Tensor, labels: Tensor) -> None:
        known, given = nodes.cpu().numpy(), labels.cpu().numpy()
        if self.graph.task == "classification":
            given = given[:, None] == np.arange(self.graph.num_classes)
        # The last column counts the labels that a walk has met.
        given = np.column_stack([given, np.ones(len(known))]).astype(np.float32)
        walk = weighted(self.graph.weighted_links, "mean").astype(np.float32)
        around = _mean_labels(walk, known, given)
        # The same folds on a later graph, or a training node's prediction would change there.
        folds = np.random.RandomState(0).permutation(len(known)) % FOLDS
        for is_held_out in (folds == fold for fold in range(FOLDS)):
            others = _mean_labels(walk, known[~is_held_out], given[~is_held_out])
            around[known[is_held_out]] = others[known[is_held_out]]
        self.columns = sparse.hstack([self.columns, sparse.csr_array(around)], format="csr")

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return super().memory(graph, settings) + 100.0 * graph.num_nodes * graph.num_classes


def _mean_labels(walk: sparse.csr_array, nodes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A node that no label reaches gets NaN, which LightGBM takes for a gap."""
    start = np.zeros((walk.shape[0], labels.shape[1]), np.float32)
    start[nodes] = labels
    far = near = walk @ start
    for _ in range(STEPS):
        far = near + ALPHA * (walk @ far)
    with np.errstate(invalid="ignore"):
        return np.hstack([each[:, :-1] / each[:, -1:] for each in (near, walk @ near, far)])
