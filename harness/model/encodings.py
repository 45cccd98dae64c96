"""Deterministic position encodings of the undirected graph."""

import numpy as np
import torch
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import aslinearoperator, eigsh
from torch import Tensor

from harness.model.graph import Graph, weighted

DENSE_SOLVER_UP_TO = 1000
NODES_AT_ONCE = 256


def laplacian_eigenvectors(graph: Graph, count: int) -> Tensor:
    """The `count` smoothest non-trivial eigenvectors of the normalised Laplacian.

    Each component is solved alone, so that a disconnected graph's many zero eigenvalues do not
    fill the result. Columns have unit length, and are zero if the graph has too few eigenvectors.
    """
    return graph.view(edges="undirected").cached(_laplacian_eigenvectors, count)


def return_probabilities(graph: Graph, steps: int) -> Tensor:
    """The chance that a random walk is back at its start after 1, 2, ... `steps` steps."""
    return graph.view(edges="undirected").cached(_return_probabilities, steps)


def _laplacian_eigenvectors(graph: Graph, count: int) -> Tensor:
    adjacency = weighted(graph.links.astype(np.float64), "symmetric")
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
    random = np.random.default_rng(0)
    values, vectors = eigsh(matrix, count, which="LA", tol=1e-8, v0=random.uniform(-1, 1, size))
    # Lanczos can miss a copy of a repeated eigenvalue. With the pairs found so far moved to -1,
    # the bottom of the spectrum, a missed one is the largest that is left.
    while True:
        found = aslinearoperator(vectors * (values + 1)) @ aslinearoperator(vectors.T)
        rest = aslinearoperator(matrix) - found
        value, vector = eigsh(rest, 1, which="LA", tol=1e-8, v0=random.uniform(-1, 1, size))
        if value[0] <= np.sort(values)[-count] + 1e-7:
            best = np.argsort(values, kind="stable")[-count:]
            return values[best], vectors[:, best]
        values, vectors = np.append(values, value), np.hstack([vectors, vector])


def _return_probabilities(graph: Graph, steps: int) -> Tensor:
    # With the symmetric S, which has the walk matrix's diagonals, diag(S^(a+b)) is the dot
    # product of matching columns of S^a and S^b. That halves the number of products.
    adjacency = graph.adjacency("symmetric")
    parts = []
    for nodes in torch.arange(graph.num_nodes, device=graph.device).split(NODES_AT_ONCE):
        current = torch.zeros(graph.num_nodes, len(nodes), device=graph.device)
        current[nodes, torch.arange(len(nodes))] = 1
        diagonals: list[Tensor] = []
        while len(diagonals) < steps:
            previous, current = current, adjacency @ current
            diagonals += [(previous * current).sum(0), (current * current).sum(0)]
        parts.append(torch.stack(diagonals[:steps], dim=1))
    return torch.cat(parts)
