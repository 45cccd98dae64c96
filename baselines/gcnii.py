"""GCNII: a deep GCN with initial residuals and identity mapping (Chen et al. 2020)."""

import math

import torch
from torch import Tensor, nn

from harness.model import Choice, Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.space import WIDTHS


class GCNII(Model):
    """H' = ReLU(((1 - alpha) Â H + alpha H_0)((1 - β) I + β W)); β = log(strength / l + 1).

    With `star`, the paper's GCNII*, W maps Â H and H_0 side by side, and not their mixture.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "depth": Choice(4, 8, 16),
        "alpha": Uniform(0.1, 0.9),
        "strength": Uniform(0.5, 1.5),
        "dropout": Uniform(0.0, 0.7),
        "star": Choice(False, True),
    }
    full_space = {"depth": Choice(2, 4, 8, 16, 32, 64)}
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 8,
        alpha: float = 0.5,
        strength: float = 1.0,
        dropout: float = 0.5,
        star: bool = False,
    ) -> None:
        super().__init__(graph)
        self.alpha, self.strength, self.rate = alpha, strength, dropout
        self.star = star
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        self.project = Linear(graph.num_features, width)
        inputs = 2 * width if star else width
        self.layers = nn.ModuleList(Linear(inputs, width, bias=False) for _ in range(depth))
        for weight in self.layers.parameters():  # the authors' bound goes by the outputs
            weight.data *= (inputs / width) ** 0.5
        self.classify = Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = first = self.project(dropout(self.graph.x, self.rate, self.training)).relu()
        for number, layer in enumerate(self.layers, start=1):
            heard = self.adjacency @ dropout(h, self.rate, self.training)
            mixed = torch.lerp(heard, first, self.alpha)
            mapped = layer(torch.cat([heard, first], dim=1) if self.star else mixed)
            h = torch.lerp(mixed, mapped, math.log(self.strength / number + 1)).relu()
        return self.classify(dropout(take_rows(h, nodes), self.rate, self.training))
