"""LINKX: MLPs on a node's features and on its row of the adjacency matrix (Lim et al. 2021)."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.model import (
    Choice,
    Graph,
    Linear,
    Model,
    Uniform,
    dropout,
    take_rows,
)
from harness.model.layers import DenseLinear
from harness.model.space import WIDTHS


class LINKX(Model):
    """MLP(ReLU(W [a, x] + a + x)), with a = A W_A and x = X W_X.

    The authors train by AdamW, which `decoupled_decay` gives. Adam's L2 penalty is searched too.
    Departure: the two input MLPs have one layer each, the authors' default, and are not tuned.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "depth": Choice(1, 2, 3),
        "dropout": Uniform(0.0, 0.8),
        "decoupled_decay": Choice(False, True),
    }
    defaults = {"weight_decay": 1e-3}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        dropout: float = 0.5,
        decoupled_decay: bool = False,
    ) -> None:
        super().__init__(graph)
        self.rate, self.adjacency = dropout, graph.adjacency()
        self.decoupled_decay = decoupled_decay
        self.from_links = Linear(graph.num_nodes, width)
        self.from_features = Linear(graph.num_features, width)
        self.mix = DenseLinear(2 * width, width)
        self.hidden = nn.ModuleList(
            nn.Sequential(DenseLinear(width, width), nn.ReLU(), nn.BatchNorm1d(width))
            for _ in range(depth - 1)
        )
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        links, features = self.from_links(self.adjacency), self.from_features(self.graph.x)
        h = (self.mix(torch.cat([links, features], dim=1)) + links + features).relu()
        for layer in self.hidden:
            h = dropout(layer(h), self.rate, self.training)
        return self.classify(take_rows(h, nodes))

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "decoupled_weight_decay": self.decoupled_decay}]
