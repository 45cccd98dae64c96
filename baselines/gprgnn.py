"""GPR-GNN: an MLP followed by PageRank with learned, signed weights (Chien et al. 2021)."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.model import Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.space import WIDTHS


class GPRGNN(Model):
    """Z = Σ_k g_k Â^k MLP(X). The g_k start as personalised PageRank with teleport `alpha`."""

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "alpha": Uniform(0.1, 1.0),
        "dropout": Uniform(0.0, 0.7),
        "propagation_dropout": Uniform(0.0, 0.7),
    }
    full_space = {"alpha": Uniform(0.0, 1.0)}
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        hops: int = 10,
        alpha: float = 0.1,
        dropout: float = 0.5,
        propagation_dropout: float = 0.5,
    ) -> None:
        super().__init__(graph)
        self.rate, self.propagation_dropout = dropout, propagation_dropout
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        self.project = Linear(graph.num_features, width)
        self.classify = Linear(width, graph.num_classes)
        pagerank = [alpha * (1 - alpha) ** hop for hop in range(hops)] + [(1 - alpha) ** hops]
        self.hop_weights = nn.Parameter(torch.tensor(pagerank))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.rate, self.training)).relu()
        h = self.classify(dropout(h, self.rate, self.training))
        steps = [dropout(h, self.propagation_dropout, self.training)]
        while len(steps) < len(self.hop_weights):
            steps.append(self.adjacency @ steps[-1])
        return take_rows(torch.tensordot(self.hop_weights, torch.stack(steps), dims=1), nodes)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": [*self.project.parameters(), *self.classify.parameters()]},
            {"params": [self.hop_weights], "weight_decay": 0.0},
        ]
