"""Dir-GNN: separate aggregation over outgoing and incoming edges (Rossi et al. 2023)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import Choice, Graph, Linear, Matrix, Model, Uniform, dropout, take_rows


class DirGNN(Model):
    """H' = alpha S H W_out + (1 - alpha) Sᵀ H W_in, with S = D_out^-1/2 A D_in^-1/2.

    This is the paper's Dir-GCN, with unit-length layer outputs and their element-wise maximum.
    The defaults are those of its Chameleon and Squirrel results.
    """

    revision = 1
    family = "Other GNNs"
    citation = (
        "Rossi et al. 2023. Edge directionality improves learning on heterophilic graphs. "
        "arXiv:2305.10498"
    )
    space = {
        "width": Choice(64, 128),
        "depth": Choice(2, 3, 4, 5),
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
    ) -> None:
        super().__init__(graph)
        self.rate = dropout
        sizes = pairwise([graph.num_features, *[width] * depth])
        self.layers = nn.ModuleList(DirectedLayer(graph, *size, alpha) for size in sizes)
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, outputs = self.graph.x, []
        for layer in self.layers:
            h = F.normalize(dropout(layer(h).relu(), self.rate, self.training), dim=1)
            outputs.append(take_rows(h, nodes))
        return self.classify(torch.stack(outputs).amax(0))


class DirectedLayer(nn.Module):
    def __init__(self, graph: Graph, inputs: int, outputs: int, alpha: float) -> None:
        super().__init__()
        adjacency = graph.adjacency("symmetric")
        both = [(alpha, adjacency), (1 - alpha, adjacency.T)]
        self.directions = [(share, matrix) for share, matrix in both if share]
        self.maps = nn.ModuleList(Linear(inputs, outputs) for _ in self.directions)

    def forward(self, h: Matrix) -> Tensor:
        parts = []
        for (share, adjacency), linear in zip(self.directions, self.maps, strict=True):
            assert isinstance(linear, Linear)
            parts.append(share * linear.shift(adjacency @ (h @ linear.weight)))
        return sum(parts[1:], parts[0])
