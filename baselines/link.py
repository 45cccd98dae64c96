"""LINK: logistic regression on a node's row of the adjacency matrix (Zheleva and Getoor 2009)."""

from torch import Tensor

from harness.model import Choice, Graph, Linear, Model, take_rows


class LINK(Model):
    """A W + b. It reads no features, so it shows what the edges alone give away.

    Departure: it is trained by Adam, where Lim et al. (2021) use AdamW.
    """

    revision = 1
    family = "Simple methods"
    reads_features = False
    space = {"features": Choice("raw")}
    defaults = {"weight_decay": 1e-3}

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.adjacency = graph.adjacency(edge_weights=True)
        self.classify = Linear(graph.num_nodes, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.classify(take_rows(self.adjacency, nodes))
