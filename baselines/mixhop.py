"""MixHop: each layer joins several powers of the adjacency matrix (Abu-El-Haija et al. 2019)."""

import torch
from torch import Tensor, nn

from harness.model import Choice, Graph, Linear, Matrix, Model, Uniform, dropout
from harness.model.walks import walk


class MixHop(Model):
    """H' = ReLU([H W_0, Â H W_1, Â² H W_2]). The output is a softmax-weighted sum over powers.

    Departures: every power has the same width, where the paper learns the widths with a group
    lasso, and the optimiser is Adam.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": Choice(20, 64, 128, 256, 512),
        "dropout": Uniform(0.0, 0.9),
        "input_dropout": Uniform(0.0, 0.8),
    }
    full_space = {"depth": Choice(2, 3)}
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 20,
        depth: int = 2,
        hops: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.5,
    ) -> None:
        super().__init__(graph)
        self.powers = hops + 1
        self.rates = [input_dropout] + [dropout] * (depth - 1)
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        inputs = [graph.num_features] + [self.powers * width] * (depth - 1)
        outputs = [*inputs[1:], self.powers * graph.num_classes]
        self.layers = nn.ModuleList(
            Linear(*size, bias=False) for size in zip(inputs, outputs, strict=True)
        )
        self.shares = nn.Parameter(torch.zeros(self.powers))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.graph.x
        for index in range(len(self.layers) - 1):
            h = torch.cat(self._powers(index, h, None), dim=1).relu()
        return torch.stack(self._powers(-1, h, nodes), dim=-1) @ self.shares.softmax(0)

    def _powers(self, index: int, h: Matrix, nodes: Tensor | None) -> list[Tensor]:
        projected = self.layers[index](dropout(h, self.rates[index], self.training))
        parts = enumerate(projected.chunk(self.powers, dim=1))
        return [walk(self.adjacency, part, power, nodes) for power, part in parts]
