"""Dir-GNN: separate aggregation over outgoing and incoming edges (Rossi et al. 2023)."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import (
    Choice,
    Graph,
    Linear,
    Matrix,
    Model,
    SparseMatrix,
    Uniform,
    dropout,
    take_rows,
)
from harness.model.graph import Weighting, weighted
from harness.model.space import DEPTHS, WIDTHS

Layer = Literal["gcn", "sage"]


class DirGNN(Model):
    """H' = alpha S H W_out + (1 - alpha) Sᵀ H W_in, with S = D_out^-1/2 A D_in^-1/2.

    This is the paper's Dir-GCN, with unit-length layer outputs and their element-wise maximum.
    Its Dir-SAGE, `layer = "sage"`, takes means and adds H W_own, a term for the node itself.
    The defaults are those of its Chameleon and Squirrel results.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "layer": Choice("gcn", "sage"),
        "alpha": Choice(0.0, 0.5, 1.0),
        "dropout": Uniform(0.0, 0.6),
        "edges": Choice("outgoing", "undirected"),  # alpha = 0 gives the incoming edges
    }
    defaults = {"edges": "outgoing", "weight_decay": 0.0, "features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 128,
        depth: int = 4,
        alpha: float = 1.0,
        dropout: float = 0.0,
        layer: Layer = "gcn",
    ) -> None:
        super().__init__(graph)
        self.rate = dropout
        sizes = pairwise([graph.num_features, *[width] * depth])
        self.layers = nn.ModuleList(DirectedLayer(graph, *size, alpha, layer) for size in sizes)
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, outputs = self.graph.x, []
        for layer in self.layers:
            h = F.normalize(dropout(layer(h).relu(), self.rate, self.training), dim=1)
            outputs.append(take_rows(h, nodes))
        return self.classify(torch.stack(outputs).amax(0))


class DirectedLayer(nn.Module):
    def __init__(self, graph: Graph, inputs: int, outputs: int, alpha: float, layer: Layer) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs) if layer == "sage" else None
        weights: Weighting = "mean" if layer == "sage" else "symmetric"
        forward = graph.adjacency(weights)
        backward = graph.cached(_reverse_means) if layer == "sage" else forward.T
        both = [(alpha, forward), (1 - alpha, backward)]
        self.directions = [(share, matrix) for share, matrix in both if share]
        self.maps = nn.ModuleList(Linear(inputs, outputs) for _ in self.directions)

    def forward(self, h: Matrix) -> Tensor:
        parts = [] if self.own is None else [self.own(h)]
        for (share, adjacency), linear in zip(self.directions, self.maps, strict=True):
            assert isinstance(linear, Linear)
            parts.append(share * linear.shift(adjacency @ (h @ linear.weight)))
        return sum(parts[1:], parts[0])


def _reverse_means(graph: Graph) -> SparseMatrix:
    return SparseMatrix.from_scipy(weighted(graph.links.T.tocsr(), "mean"), graph.device)
