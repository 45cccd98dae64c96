"""GloGNN: each node is expressed by all the others, in closed form (Li et al. 2022)."""

import torch
from torch import Tensor, nn

from harness.model import (
    Choice,
    Graph,
    Integer,
    Linear,
    LogUniform,
    Model,
    Uniform,
    dropout,
    take_rows,
)
from harness.model.space import WIDTHS


class GloGNN(Model):
    """H' = (1 - gamma) Z H + gamma H_0, where H_0 is an MLP of the features and the adjacency row.

    With g = 1 - gamma, Z = (g (H - gamma H_0) Hᵀ + beta Σ_k λ_k Â^k)(g² H Hᵀ + (alpha + beta) I)^-1
    is never formed. `delta` is the features' share of the MLP's first layer.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "depth": Integer(1, 3),
        "hops": Integer(1, 6),
        "alpha": LogUniform(0.1, 100.0, or_zero=True),
        "beta": LogUniform(0.01, 1000.0),
        "gamma": Uniform(0.0, 0.9),
        "delta": Choice(0.0, 0.5, 0.9, 1.0),
        "dropout": Uniform(0.0, 0.9),
    }
    defaults = {"features": "row", "weight_decay": 5e-5}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 2,
        hops: int = 2,
        alpha: float = 0.0,
        beta: float = 1.0,
        gamma: float = 0.5,
        delta: float = 0.9,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(graph)
        self.depth, self.rate = depth, dropout
        self.alpha, self.beta, self.gamma, self.delta = alpha, beta, gamma, delta
        self.adjacency = graph.adjacency("mean", self_loops=True)
        self.from_features = Linear(graph.num_features, width)
        self.from_links = Linear(graph.num_nodes, width)
        self.classify = nn.Linear(width, graph.num_classes)
        self.hop_weights = nn.Parameter(torch.full((hops,), 1 / hops))

    def forward(self, nodes: Tensor) -> Tensor:
        h = torch.lerp(
            self.from_links(self.adjacency), self.from_features(self.graph.x), self.delta
        )
        h = first = self.classify(dropout(h.relu(), self.rate, self.training))
        for _ in range(self.depth):
            h = self._layer(h, first)
        return take_rows(h, nodes)

    def _layer(self, h: Tensor, first: Tensor) -> Tensor:
        # The inverse moves to the classes' side, where it is tiny but often near singular.
        kept, wide = 1 - self.gamma, h.double()
        gram = wide.T @ wide
        ridge = (self.alpha + self.beta) * torch.eye(len(gram), device=h.device)
        inverse = kept * torch.linalg.inv_ex(kept**2 * gram + ridge).inverse
        walked = (wide @ inverse).to(h.dtype)
        result = kept * (h - self.gamma * first) @ (gram @ inverse).to(h.dtype) + self.gamma * first
        for weight in self.hop_weights:
            walked = self.adjacency @ walked
            result = result + self.beta * weight * walked
        return result
