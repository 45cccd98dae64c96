"""Appends a node encoding to a graph's features, so that any backbone can read it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from harness.errors import InterfaceError
from harness.model.graph import Graph, constant_x, is_ours, normalised_features
from harness.model.position import NodeEncoding
from harness.model.space import Settings
from harness.ops.matrix import SparseMatrix


def with_columns(
    graph: Graph, encoding: type[NodeEncoding], settings: Settings, strength: float
) -> Graph:
    """The encoding's rows are scaled to `strength` times the size of the features' own.

    An encoding therefore need not care about its scale, and none loses by it.
    """
    row_size = partial(graph.view(edges="undirected").cached, _row_size, uses_features=True)
    size = strength * graph.fitted("size of the features", row_size).item()
    plain = graph.view(edges="undirected", features="raw")
    identity: tuple[Any, ...] = (encoding, tuple(settings.items()))
    vectors = plain.cached(_fixed_vectors, *identity)
    if vectors is None:
        return graph.view(columns=LearnedColumns(encoding(plain, **settings), size))
    return graph.view(columns=FixedColumns((identity, size), size * vectors))


@dataclass(frozen=True)
class FixedColumns:
    """Compares by `key`, so that all fits with these columns share their computed inputs."""

    key: Hashable
    values: Tensor = field(compare=False)

    def features_of(self, graph: Graph, dense: bool) -> Any:
        return constant_x(graph, dense)


class LearnedColumns(nn.Module):
    """`update` writes new values into the very matrices that the backbone was given.

    A backbone may thus keep `graph.x` from its constructor, and still train the encoding.
    """

    factor: Tensor

    def __init__(self, encoding: NodeEncoding, size: float) -> None:
        super().__init__()
        self.encoding = encoding.to(encoding.graph.device)
        with torch.no_grad():
            first = _vectors_of(encoding).detach()
        self.register_buffer("factor", size / _size_of(first))
        self.values = self.factor * first
        self._dense: dict[str, Tensor] = {}  # both by the features' normalisation
        self._sparse: dict[str, tuple[SparseMatrix, Tensor]] = {}

    def features_of(self, graph: Graph, dense: bool) -> Any:
        plain = graph.view(columns=None, edges="undirected")
        if dense or isinstance(plain.x, Tensor):
            if graph.features not in self._dense:
                self._dense[graph.features] = torch.cat([plain.dense_x, self.values], dim=1)
            return self._dense[graph.features]
        if graph.features not in self._sparse:
            matrix, positions = plain.cached(_with_room, self.values.shape[1], uses_features=True)
            self._sparse[graph.features] = matrix.with_values(matrix.values), positions
            self._fill(*self._sparse[graph.features])
        return self._sparse[graph.features][0]

    def update(self) -> None:
        self.values = self.factor * self.encoding()
        for x in self._dense.values():
            x.detach_()  # from the last pass
            x[:, -self.values.shape[1] :] = self.values
        for matrix, positions in self._sparse.values():
            self._fill(matrix, positions)

    def _fill(self, matrix: SparseMatrix, positions: Tensor) -> None:
        matrix.values = matrix.values.detach().index_copy(0, positions, self.values.flatten())

    def penalty(self) -> Tensor | float:
        return self.encoding.penalty()


def _fixed_vectors(
    graph: Graph, encoding: type[NodeEncoding], settings: tuple[tuple[str, Any], ...]
) -> Tensor | None:
    """Compute the encoding, with rows of size 1 on average, or None if it has parameters."""
    built = encoding(graph if is_ours(encoding) else graph.isolated(), **dict(settings))
    if not hasattr(built, "graph"):
        raise InterfaceError(
            f"the constructor of {encoding.__name__} must call super().__init__(graph)"
        )
    if any(weight.requires_grad for weight in built.parameters()):
        return None
    vectors = _vectors_of(built.to(graph.device).eval())
    return vectors / graph.fitted("size of the encoding", lambda: _size_of(vectors))


def _vectors_of(encoding: NodeEncoding) -> Tensor:
    vectors, nodes = encoding(), encoding.graph.num_nodes
    shape, name = tuple(getattr(vectors, "shape", ())), type(encoding).__name__
    if len(shape) != 2 or shape[0] != nodes or not shape[1]:
        raise InterfaceError(
            f"forward of {name} returned the shape {shape}; return a row for each of the {nodes} "
            "nodes, with one column or more"
        )
    vectors = torch.as_tensor(vectors, device=encoding.graph.device).to_dense().float()
    if not vectors.isfinite().all():
        raise InterfaceError(
            f"forward of {name} returned numbers that are not finite; look for a division by the "
            "degree of an isolated node"
        )
    return vectors


def _size_of(rows: Tensor) -> Tensor:
    """The root of the rows' mean squared length, or 1 if all are zero."""
    size = rows.square().sum(dim=1).mean().sqrt()
    return torch.where(size > 0, size, 1)


def _row_size(graph: Graph) -> Tensor:
    squares = np.square(normalised_features(graph).data, dtype=np.float64)
    return torch.tensor(np.sqrt(squares.sum() / graph.num_nodes) or 1.0)


def _with_room(graph: Graph, width: int) -> tuple[SparseMatrix, Tensor]:
    """The features with `width` full columns after them, and where those columns' values lie."""
    room = sparse.csr_array(np.ones((graph.num_nodes, width), np.float32))
    joined = sparse.hstack([normalised_features(graph), room], format="csr")
    positions = joined.indptr[1:, None] - width + np.arange(width)
    matrix = SparseMatrix.from_scipy(joined, graph.device)
    return matrix, torch.as_tensor(positions.ravel(), dtype=torch.long, device=graph.device)
