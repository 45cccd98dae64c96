"""APPNP: an MLP followed by personalised PageRank (Gasteiger et al. 2019)."""

import torch
from torch import Tensor

from harness.model import Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.space import WIDTHS


class APPNP(Model):
    """Z' = (1 - alpha) Â Z + alpha MLP(X), `hops` times over.

    Departures, both as in PyG: no dropout on the edges, and weight decay on both layers. The
    linear maps also have biases, which the authors' lack.
    """

    revision = 1
    tensors_a_layer = 8
    family = "Other GNNs"
    space = {"width": WIDTHS, "alpha": Uniform(0.05, 0.95), "dropout": Uniform(0.0, 0.8)}
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        hops: int = 10,
        alpha: float = 0.1,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(graph)
        self.hops, self.alpha, self.rate = hops, alpha, dropout
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        self.project = Linear(graph.num_features, width)
        self.classify = Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.rate, self.training)).relu()
        z = own = self.classify(dropout(h, self.rate, self.training))
        for _ in range(self.hops):
            z = torch.lerp(self.adjacency @ z, own, self.alpha)
        return take_rows(z, nodes)
