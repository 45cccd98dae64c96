"""Deterministic position encodings of the undirected graph, with its edges' weights."""

from functools import partial
from inspect import signature

import numpy as np
import torch
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh, splu
from torch import Tensor

from harness.model.graph import Graph, weighted

DENSE_SOLVER_UP_TO = 1000
# Keeps the Laplacian invertible, and is small beside the eigenvalues that are wanted.
SHIFT = 1e-7
# Return probabilities are exact up to this many nodes. On a larger graph, nodes share these probes.
PROBES = 2048
PROBES_AT_ONCE = 64


def laplacian_eigenvectors(graph: Graph, count: int) -> Tensor:
    """The `count` smoothest non-trivial eigenvectors of the normalised Laplacian.

    Each component is solved alone, so that a disconnected graph's many zero eigenvalues do not
    fill the result. Columns have unit length, and are zero if the graph has too few eigenvectors.
    """
    compute = partial(graph.view(edges="undirected").cached, _laplacian_eigenvectors, count)
    return graph.fitted(f"{count} eigenvectors", compute, by_node=True)


def return_probabilities(graph: Graph, steps: int, probes: int = PROBES) -> Tensor:
    """The chance that a random walk is back at its start after 1, 2, ... `steps` steps."""
    return graph.view(edges="undirected").cached(_return_probabilities, steps, probes)


def _laplacian_eigenvectors(graph: Graph, count: int) -> Tensor:
    adjacency = weighted(graph.weighted_links.astype(np.float64), "symmetric")
    _, component = connected_components(adjacency, directed=False)
    boundaries = np.cumsum(np.bincount(component))[:-1]
    found = []
    for members in np.split(np.argsort(component, kind="stable"), boundaries):
        if len(members) > 1:
            values, vectors = _leading_pairs(adjacency[members][:, members], count + 1)
            found += [(1 - values[k], members, vectors[:, k]) for k in range(len(values) - 1)]
    found.sort(key=lambda pair: pair[0])
    result = np.zeros((graph.num_nodes, count), np.float32)
    for column, (_, members, vector) in enumerate(found[:count]):
        result[members, column] = vector * np.sign(vector[np.abs(vector).round(8).argmax()])
    return torch.as_tensor(result, device=graph.device)


def _leading_pairs(matrix: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    size = matrix.shape[0]
    if size <= DENSE_SOLVER_UP_TO:
        return linalg.eigh(matrix.toarray(), subset_by_index=(max(size - count, 0), size - 1))
    if not _is_thin(matrix):
        return _lanczos(aslinearoperator(matrix), count)
    # Here Lanczos would need a step for each node, and the Laplacian is cheap to factor.
    laplacian = (1 + SHIFT) * sparse.eye_array(size) - matrix
    factors = splu(laplacian.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    inverses, vectors = _lanczos(LinearOperator(matrix.shape, factors.solve, dtype=float), count)
    return 1 + SHIFT - 1 / inverses, vectors


def _is_thin(matrix: sparse.csr_array) -> bool:
    """Whether the nodes can be lined up with no edge much longer than in a square grid."""
    places = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    rows, columns = matrix.nonzero()
    return np.abs(places[rows] - places[columns]).max() <= 3 * len(places) ** 0.5


def _lanczos(operator: LinearOperator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues in rising order, and their vectors. None may be below -1."""
    random, size = np.random.default_rng(0), operator.shape[0]
    # From SciPy 1.17 on, ARPACK restarts from `rng`, which is unseeded by default.
    seeded = {"rng": random} if "rng" in signature(eigsh).parameters else {}
    largest = partial(eigsh, which="LA", tol=1e-8, **seeded)
    values, vectors = largest(operator, count, v0=random.uniform(-1, 1, size))
    # Lanczos can miss a copy of a repeated eigenvalue. With the pairs found so far moved to -1,
    # the bottom of the spectrum, a missed one is the largest that is left.
    while True:
        found = aslinearoperator(vectors * (values + 1)) @ aslinearoperator(vectors.T)
        value, vector = largest(operator - found, 1, v0=random.uniform(-1, 1, size))
        lowest = np.sort(values)[-count]
        if value[0] <= lowest + 1e-7 * max(lowest, 1):
            best = np.argsort(values, kind="stable")[-count:]
            return values[best], vectors[:, best]
        values, vectors = np.append(values, value), np.hstack([vectors, vector])


def _return_probabilities(graph: Graph, steps: int, probes: int) -> Tensor:
    """The symmetric S has the walk matrix's diagonals, and diag(S^(a+b)) is the dot product of
    matching rows of S^a and S^b.

    Each node's column is added, with a random sign, to one of the probes. That is a count sketch,
    which keeps dot products on average, and exactly if no two nodes share a probe.
    """
    adjacency, random = graph.adjacency("symmetric", edge_weights=True), np.random.RandomState(0)
    probe_of = torch.as_tensor(random.permutation(graph.num_nodes) % probes, device=graph.device)
    signs = torch.as_tensor(random.choice([-1, 1], (graph.num_nodes, 1)), device=graph.device)
    chances = torch.zeros(steps + 1, graph.num_nodes, device=graph.device)
    in_use = torch.arange(min(graph.num_nodes, probes), device=graph.device)
    for some in in_use.split(PROBES_AT_ONCE):
        current = (probe_of[:, None] == some) * signs.float()
        for step in range(0, steps, 2):
            previous, current = current, adjacency @ current
            chances[step] += torch.linalg.vecdot(previous, current)
            chances[step + 1] += torch.linalg.vector_norm(current, dim=1).square()
    chances[0] = 0  # there are no self-loops, so a sketch would add only noise
    return chances[:steps].T.clamp(min=0).contiguous()
