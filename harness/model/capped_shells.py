"""Hop shells of a bounded size, for graphs whose hubs make the exact ones too large to store."""

import numpy as np
from scipy import sparse

from harness.model.graph import Graph

# One sample serves every trial, split and model, so that it favours none.
SEED = 0
CANDIDATES_AT_ONCE = 2**24


def capped_members(graph: Graph, hop: int, cap: int) -> sparse.csr_array:
    """For each node, at most `cap` of the nodes at distance `hop`, which is 1 or more.

    Each shell is drawn from the sampled neighbours' previous shells, at a cost of cap² a node at
    most. Hops 1 and 2 hold only nodes at that very distance. Later ones can hold a nearer node that
    the earlier samples missed.
    """
    random = np.random.default_rng([SEED, hop])
    if hop == 1:
        return _sample_rows(graph.links, cap, random)
    inner = [graph.cached(capped_members, nearer, cap) for nearer in range(1, hop)]
    nearer = [sparse.eye_array(graph.num_nodes, format="csr"), graph.links, *inner[1:]]
    step, parts = max(1, CANDIDATES_AT_ONCE // cap**2), []
    for start in range(0, graph.num_nodes, step):
        rows = slice(start, start + step)
        members = (inner[0][rows] @ inner[-1]).astype(bool)
        for excluded in nearer:
            members = members > excluded[rows].astype(bool)
        parts.append(_sample_rows(members, cap, random))
    return sparse.vstack(parts, format="csr")


def _sample_rows(
    matrix: sparse.csr_array, cap: int, random: np.random.Generator
) -> sparse.csr_array:
    counts = np.diff(matrix.indptr)
    rows = np.repeat(np.arange(len(counts)), counts)
    shuffled = np.argsort(rows + 0.5 * random.random(len(rows)))  # within each row
    kept = shuffled[np.arange(len(rows)) - matrix.indptr[rows] < cap]
    offsets = np.concatenate([[0], np.minimum(counts, cap).cumsum()]).astype(matrix.indptr.dtype)
    layout = (np.ones(len(kept), np.float32), matrix.indices[kept], offsets)
    return sparse.csr_array(layout, shape=matrix.shape)
