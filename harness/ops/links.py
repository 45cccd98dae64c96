"""Edge lists as matrices. It needs no torch, so that reading a graph does not either."""

import numpy as np
from scipy import sparse


def binary_links(sources: np.ndarray, targets: np.ndarray, nodes: int) -> sparse.csr_array:
    """The adjacency matrix of an edge list, without repeats or self-loops."""
    kept = sources != targets
    where = (sources[kept].astype(np.int32), targets[kept].astype(np.int32))
    counts = sparse.csr_array((np.ones(kept.sum(), np.float32), where), shape=(nodes, nodes))
    return counts.sign()
