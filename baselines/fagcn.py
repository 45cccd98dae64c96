"""FAGCN: each edge learns how much to smooth or to sharpen (Bo et al. 2021)."""

from torch import Tensor, nn

from harness.model import Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.edges import edge_sums

GAIN = 2**0.5


class FAGCN(Model):
    """h_i' = ε h_i^0 + Σ_j tanh(g · [h_i, h_j] + b) h_j / sqrt(d_i d_j), over i's neighbours."""

    revision = 1
    family = "Other GNNs"
    tensors_a_layer = 6
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "epsilon": Uniform(0.1, 1.0),
        "dropout": Uniform(0.0, 0.8),
    }
    defaults = {"features": "row", "weight_decay": 5e-5}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        epsilon: float = 0.3,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(graph)
        self.epsilon, self.rate = epsilon, dropout
        self.adjacency = graph.adjacency("gcn")
        self.project = Linear(graph.num_features, width)
        self.gates = nn.ModuleList(Linear(2 * width, 1) for _ in range(depth))
        self.classify = Linear(width, graph.num_classes)
        for name, weight in self.named_parameters():
            if name.endswith("weight"):
                nn.init.xavier_normal_(weight, GAIN)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.rate, self.training)).relu()
        h = first = dropout(h, self.rate, self.training)
        for gate in self.gates:
            assert isinstance(gate, Linear)
            of_receiver, of_sender = gate.weight.chunk(2)
            scores = edge_sums(self.adjacency.pattern, gate.shift(h @ of_receiver), h @ of_sender)
            weights = dropout(scores[0].tanh() * self.adjacency.values, self.rate, self.training)
            h = (self.adjacency.with_values(weights) @ h).add(first, alpha=self.epsilon)
        return self.classify(take_rows(h, nodes))
