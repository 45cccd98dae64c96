"""The wrapper that makes a plain PyG module a `Model`."""

from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from harness.errors import InterfaceError
from harness.model.base import Model
from harness.model.graph import Graph
from harness.model.pyg_arguments import ADJACENCIES, inputs_of
from harness.ops.looks_dense import DataAssignments, LooksDense
from harness.ops.matrix import SparseMatrix

ADJ_HINT = "`adj` and `adj_t` are matrices. To get an edge list, name that argument `edge_index`."


class PyGModel(Model):
    """Define `build`, to return a module whose `forward` names the inputs that it wants.

    They are `x`, `edge_index`, `edge_weight`, `adj`, `adj_t` and `batch`. A module that takes
    `(data)` gets the first three in a PyG `Data`, with no labels or masks.
    """

    sparse_features: ClassVar[bool] = True
    """Whether dropout and linear maps skip the zeros of `x`. False gives a plain tensor."""

    def __init__(self, graph: Graph, **settings: Any) -> None:
        super().__init__(graph)
        self._copies: dict[str, tuple[Tensor, int]] = {}
        self._tried_modes: set[bool] = set()
        self._needs_plain_x = not self.sparse_features
        self.network = self.build(graph.num_features, graph.num_classes, **settings)

    @cached_property
    def _arguments(self) -> tuple[list[str], dict[str, str]]:
        """Match the module's arguments on first use, since a subclass may call it as it likes."""
        if not callable(self.network):
            raise InterfaceError(f"build of {type(self).__name__} must return a torch module")
        return inputs_of(self.network, self.graph.has_edge_weights)

    def build(self, features: int, classes: int, *args: Any, **settings: Any) -> nn.Module:
        """Return the module. Further arguments, which need defaults, are the model's settings."""
        raise InterfaceError(f"{type(self).__name__} must define build(features, classes)")

    def adjacency_matrix(self) -> SparseMatrix:
        """Return what `adj` is to hold. A row has the nodes that its node hears from."""
        return self.graph.adjacency("gcn", self_loops=True, edge_weights=True)

    def forward(self, nodes: Tensor) -> Tensor:
        logits = self._call() if self.training in self._tried_modes else self._first_call()
        if not isinstance(logits, Tensor):
            raise InterfaceError(
                f"the module returned a {type(logits).__name__}; return the logits alone"
            )
        return logits[nodes]

    def _first_call(self) -> Any:
        """Call the module once, to see whether it needs its inputs in a plainer form."""
        self._tried_modes.add(self.training)
        with DataAssignments() as assignments:
            try:
                logits = self._call()
            except Exception as error:
                in_order, by_name = self._arguments
                if {*in_order, *by_name.values()} & set(ADJACENCIES):
                    error.add_note(ADJ_HINT)
                raise
        self._needs_plain_x |= assignments.seen
        return logits

    def _call(self) -> Any:
        in_order, by_name = self._arguments
        named = {name: self._input(role) for name, role in by_name.items()}
        return self.network(*map(self._input, in_order), **named)

    def _input(self, role: str) -> Any:
        graph = self.graph
        if role == "data":
            from harness.model.pyg_data import data_of

            return data_of(self._input("x"), self._whole, graph.has_edge_weights)
        if role == "x":
            if isinstance(graph.x, SparseMatrix) and not self._needs_plain_x:
                return LooksDense.of(graph.x, lambda: self._whole("dense_x"))
            return self._whole("dense_x")
        if role == "adj":
            return LooksDense.of(self.adjacency_matrix())
        if role == "adj_t":
            return graph.cached(_sparse_links)
        if role == "batch":
            return torch.zeros(graph.num_nodes, dtype=torch.long, device=graph.device)
        return self._whole(role)

    def _whole(self, name: str) -> Tensor:
        """Return an input as the graph has it, even if `Dropout(inplace=True)` changed the last
        copy.

        A learned encoding changes the graph's own, and so its version.
        """
        original = getattr(self.graph, name)
        copy, version = self._copies.get(name, (None, 0))
        if copy is None or copy._version or version != original._version:
            copy = original.clone()
            self._copies[name] = copy, original._version
        return copy


def _sparse_links(graph: Graph) -> Tensor:
    """Return the adjacency as ToSparseTensor would, for layers that normalise it themselves."""
    links = graph.weighted_links.sorted_indices()
    offsets, columns = (torch.tensor(each).long() for each in (links.indptr, links.indices))
    values = torch.tensor(links.data, dtype=torch.float32)
    return torch.sparse_csr_tensor(offsets, columns, values, links.shape).to(graph.device)
