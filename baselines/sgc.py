"""SGC: logistic regression on smoothed features (Wu et al. 2019)."""

from torch import Tensor

from harness.model import Graph, Integer, Linear, LogUniform, Model
from harness.model.walks import walk


class SGC(Model):
    """Â^hops X W + b."""

    revision = 1
    tensors_a_layer = 1
    family = "Other GNNs"
    space = {"hops": Integer(1, 4), "lr": LogUniform(0.01, 0.5)}
    defaults = {"lr": 0.2, "weight_decay": 5e-6, "features": "row"}

    def __init__(self, graph: Graph, hops: int = 2) -> None:
        super().__init__(graph)
        self.hops = hops
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        self.classify = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        projected = self.graph.x @ self.classify.weight
        return self.classify.shift(walk(self.adjacency, projected, self.hops, nodes))
