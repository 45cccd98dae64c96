"""What a model that is built on a later graph knows of the graph that it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from harness.errors import Declined

# How far a value spreads from the old nodes into the new ones.
STEPS = 30


@dataclass(frozen=True)
class EarlierGraph:
    """Its nodes `old_rows`, of `nodes` in all, are the later graph's `new_rows`."""

    fitted: Mapping[str, np.ndarray]
    nodes: int
    old_rows: np.ndarray
    new_rows: np.ndarray

    def has_the_nodes_of(self, later_nodes: int) -> bool:
        return later_nodes == self.nodes and np.array_equal(self.new_rows, np.arange(self.nodes))

    def extended(self, name: str, neighbour_means: sparse.csr_array) -> np.ndarray:
        """Extend a value to a later graph: a new node gets the mean of its neighbours' rows."""
        if name not in self.fitted:
            raise Declined(f"its {name} were not kept with its weights, so it must be run again")
        if not len(self.new_rows):
            raise Declined(
                f"its {name} belong to the nodes that it was trained on, and none is here"
            )
        old = self.fitted[name]
        values = np.zeros((neighbour_means.shape[0], old.shape[1]), old.dtype)
        values[self.new_rows] = old[self.old_rows]
        new = np.setdiff1d(np.arange(len(values)), self.new_rows)
        means = neighbour_means[new]
        for _ in range(STEPS):
            values[new] = means @ values
        return values
