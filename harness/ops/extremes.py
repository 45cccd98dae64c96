"""The largest and smallest value of each sparse column among a node's neighbours."""

from typing import Any

import numpy as np
from scipy import sparse

from harness.ops.kernels import kernel


def neighbour_extremes(links: sparse.csr_array, x: sparse.csr_array) -> list[sparse.csr_array]:
    """The maxima and the minima. A node without neighbours gets zeros."""
    reached = links.astype(bool) @ x.astype(bool)
    layouts = [(each.indptr.astype(int), each.indices.astype(int)) for each in (links, x, reached)]
    found = _extremes(*layouts, x.data.astype(np.float32), x.shape[1])
    matrices = [
        sparse.csr_array((values, reached.indices, reached.indptr), reached.shape, copy=True)
        for values in found
    ]
    for matrix in matrices:
        matrix.eliminate_zeros()
    return matrices


@kernel
def _extremes(links: Any, x: Any, reached: Any, values: np.ndarray, width: int) -> np.ndarray:
    """Their values at the entries of `reached`. Each layout is its offsets and its columns."""
    found = np.empty((2, len(reached[1])), np.float32)
    found[0], found[1] = -np.inf, np.inf
    counts, entry_of = np.zeros(found.shape[1], np.int64), np.zeros(width, np.int64)
    for node in range(len(links[0]) - 1):
        entries = range(reached[0][node], reached[0][node + 1])
        neighbours = links[1][links[0][node] : links[0][node + 1]]
        for entry in entries:
            entry_of[reached[1][entry]] = entry
        for neighbour in neighbours:
            for at in range(x[0][neighbour], x[0][neighbour + 1]):
                if values[at]:
                    entry = entry_of[x[1][at]]
                    found[0, entry] = max(found[0, entry], values[at])
                    found[1, entry] = min(found[1, entry], values[at])
                    counts[entry] += 1
        for entry in entries:
            if counts[entry] < len(neighbours):  # another neighbour has a zero here
                found[0, entry], found[1, entry] = max(found[0, entry], 0), min(found[1, entry], 0)
    return found
