"""A user's edges as they were given, from which the links at any time can be made."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from harness.ops.links import binary_links

# The links, and their weights if they have any.
Matrices = tuple[sparse.csr_array, sparse.csr_array | None]


@dataclass(frozen=True)
class EdgeList:
    pairs: np.ndarray
    both_ways: np.ndarray
    weights: np.ndarray | None = None
    times: np.ndarray | None = None

    def where(self, kept: np.ndarray) -> "EdgeList":
        weights, times = (None if x is None else x[kept] for x in (self.weights, self.times))
        return EdgeList(self.pairs[kept], self.both_ways[kept], weights, times)

    def matrices(self, nodes: int) -> Matrices:
        """The weights of a repeated edge add up."""
        pairs, weights = self.pairs, self.weights
        sources, targets = np.vstack([pairs, pairs[self.both_ways, ::-1]]).T
        links = binary_links(sources, targets, nodes)
        if weights is None:
            return links, None

        def summed(kept: np.ndarray) -> sparse.csr_array:
            kept = kept & (pairs[:, 0] != pairs[:, 1])
            return sparse.csr_array(
                (weights[kept], tuple(pairs[kept].T)), (nodes, nodes), np.float32
            )

        everything = summed(np.ones_like(self.both_ways))
        return links, everything.maximum(summed(self.both_ways).T).tocsr()
