"""Node: a network on Laplacian eigenvectors that ignores their signs (Lim et al. 2023)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness.model import Choice, Graph, NodeEncoding
from harness.model.encodings import laplacian_eigenvectors
from harness.model.layers import DenseLinear

HIDDEN = 8


class SignNet(NodeEncoding):
    """P = rho([phi(v) + phi(-v) for each eigenvector v]), where phi is a small GIN.

    Departures from the authors' code for molecules: phi averages a node's neighbours where a GIN
    sums them, since degrees here reach thousands, and it has no batch norm. rho is an MLP on the
    concatenation, as in the paper's form for a fixed number of eigenvectors, not a transformer.
    """

    revision = 2
    display_name = "SignNet"
    space = {"count": Choice(8, 16), "depth": Choice(1, 2)}
    full_space = {"count": Choice(8, 16, 32), "depth": Choice(1, 2, 4), "width": Choice(16, 64)}

    def __init__(self, graph: Graph, count: int = 8, depth: int = 1, width: int = 16) -> None:
        super().__init__(graph)
        self.adjacency = graph.adjacency("mean", edge_weights=True)
        nodes = graph.fitted("nodes", lambda: torch.tensor(graph.num_nodes)).item()
        self.vectors = laplacian_eigenvectors(graph, count) * nodes**0.5
        sizes = [1, *[HIDDEN] * (depth - 1)]
        self.phi = nn.ModuleList(_mlp(size, HIDDEN, HIDDEN) for size in sizes)
        self.own_weights = nn.Parameter(torch.ones(depth))  # GIN's 1 + ε
        self.rho = _mlp(count * HIDDEN, 2 * width, width)

    def forward(self) -> Tensor:
        h = torch.stack([self.vectors, -self.vectors], dim=1)[..., None]  # [nodes, 2, count, 1]
        for own_weight, layer in zip(self.own_weights, self.phi, strict=True):
            neighbours = (self.adjacency @ h.flatten(1)).view_as(h)
            h = layer(own_weight * h + neighbours).relu()
        return self.rho(h.sum(dim=1).flatten(1))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return 80.0 * graph.num_nodes * settings["count"] * HIDDEN * settings["depth"]


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(DenseLinear(inputs, hidden), nn.ReLU(), DenseLinear(hidden, outputs))
