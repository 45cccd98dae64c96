"""Turns a PyG `Data` into the sparse inputs that the network runs on."""

from typing import Any

import torch
from scipy import sparse
from torch import Tensor

from harness.model import Graph, Matrix
from harness.ops.links import binary_links


class Inputs:
    """Remembers the latest graph, so that a training loop pays for its hop shells once."""

    def __init__(self) -> None:
        self._latest: tuple[Tensor, Tensor, Graph] | None = None

    def __call__(self, data: Any, dtype: torch.dtype) -> tuple[Graph, Matrix]:
        x, edge_index = getattr(data, "x", None), getattr(data, "edge_index", None)
        if x is None or edge_index is None:
            raise ValueError("expected both x and edge_index, alone or in a PyG Data")
        given = x.to_dense().to(dtype)
        x = given.float()
        if self._latest is None or not all(map(_same, self._latest[:2], (x, edge_index))):
            sources, targets = edge_index.cpu().numpy()
            graph = Graph(
                sparse.csr_array(x.detach().cpu().numpy()),
                binary_links(sources, targets, len(x)),
                num_classes=0,
                device=x.device,
            )
            self._latest = (x.detach().clone(), edge_index.clone(), graph)
        graph = self._latest[2]
        return graph, graph.x if given is x and not x.requires_grad else given

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # A saved or copied model should not carry a graph along.
        return Inputs, ()


def _same(known: Tensor, given: Tensor) -> bool:
    return known.device == given.device and torch.equal(known, given)
