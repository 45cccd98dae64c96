"""Label propagation: the training labels spread along the edges (Zhou et al. 2003)."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.baselines.layers.propagation import spread
from harness.model import Choice, Graph, Method, Training, Uniform


class LabelPropagation(Method):
    """Y' = alpha S^hops Y + (1 - alpha) Y_0. Two hops suit a graph whose neighbours differ."""

    revision = 1
    family = "Simple methods"
    tasks = ("classification", "regression", "multi-label")
    reads_features = False
    space = {"alpha": Uniform(0.01, 0.99), "hops": Choice(1, 2), "features": Choice("raw")}

    def __init__(self, graph: Graph, alpha: float = 0.9, hops: int = 1, steps: int = 50) -> None:
        super().__init__(graph)
        self.alpha, self.hops, self.steps = alpha, hops, steps

    def receive_labels(self, nodes: Tensor, labels: Tensor) -> None:
        graph = self.graph
        if graph.task == "classification":
            known = F.one_hot(labels, graph.num_classes).float()
            found = self._spread(nodes, known)
            reached = found.sum(1, keepdim=True)
        else:  # a weighted mean, of labels that are brought between 0 and 1 for the way
            known, low = labels, labels.min()
            span = (labels.max() - low).clamp(min=1)
            reached = self._spread(nodes, torch.ones_like(labels[:, :1]))
            found = low + span * (self._spread(nodes, (known - low) / span) / reached).clamp(max=1)
        # A node that no label reaches gets their mean.
        self.scores = torch.where(reached > 0, found, known.mean(0))

    def _spread(self, nodes: Tensor, values: Tensor) -> Tensor:
        start = values.new_zeros(self.graph.num_nodes, values.shape[1])
        start[nodes] = values
        return spread(self.graph, start, self.alpha, self.steps, self.hops)

    def fit(self, training: Training) -> None:
        """There is nothing to learn, and so no state to take to a later graph but the labels."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass

    def predict(self, nodes: Tensor) -> Tensor:
        return self.scores[nodes]
