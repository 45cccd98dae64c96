"""Label propagation: the training labels spread along the edges (Zhou et al. 2003)."""

import torch
from torch import Tensor

from harness.baselines.layers.propagation import known_labels, spread
from harness.model import Choice, Graph, Method, Training, Uniform


class LabelPropagation(Method):
    """Y' = alpha S^hops Y + (1 - alpha) Y_0. Two hops suit a graph whose neighbours differ."""

    revision = 1
    family = "Simple methods"
    reads_features = False
    space = {"alpha": Uniform(0.01, 0.99), "hops": Choice(1, 2), "features": Choice("raw")}

    def __init__(self, graph: Graph, alpha: float = 0.9, hops: int = 1, steps: int = 50) -> None:
        super().__init__(graph)
        self.alpha, self.hops, self.steps = alpha, hops, steps

    def fit(self, training: Training) -> None:
        graph, known = self.graph, known_labels(self.graph, training)
        start = torch.zeros(graph.num_nodes, graph.num_classes, device=graph.device)
        start[training.nodes] = known
        found = spread(graph, start, self.alpha, self.steps, self.hops)
        # A node that no label reaches gets the classes' shares.
        self.scores = torch.where(found.sum(1, keepdim=True) > 0, found, known.mean(0))

    def predict(self, nodes: Tensor) -> Tensor:
        return self.scores[nodes]
