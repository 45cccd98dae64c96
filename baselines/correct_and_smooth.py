"""Correct and Smooth: an MLP whose errors and predictions are spread (Huang et al. 2021)."""

import torch
from torch import Tensor

from harness.baselines.layers.propagation import known_labels, spread
from harness.baselines.mlp import MLP
from harness.model import Choice, Graph, Method, Training, Uniform
from harness.model.space import WIDTHS

# A node that the errors hardly reached is not scaled up beyond this, as in the authors' code.
LARGEST_SCALE = 1000


class CorrectAndSmooth(Method):
    """The paper's autoscale variant: each spread error gets the training errors' mean size.

    Departures: the MLP gets no spectral features, and has input dropout where the authors' has
    batch norm. Validation labels are never spread. Both stages use D^-1/2 A D^-1/2, where the
    authors choose among that, D^-1 A and A D^-1 for each.
    """

    revision = 1
    family = "Simple methods"
    space = {
        "width": WIDTHS,
        "dropout": Uniform(0.0, 0.8),
        "correction": Uniform(0.0, 1.0),
        "smoothing": Uniform(0.0, 1.0),
        "hops": Choice(1, 2),
    }
    full_space = {"depth": Choice(1, 2, 3)}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 2,
        dropout: float = 0.5,
        lr: float = 0.01,
        weight_decay: float = 5e-4,
        correction: float = 0.8,
        smoothing: float = 0.8,
        hops: int = 1,
        steps: int = 50,
    ) -> None:
        super().__init__(graph)
        self.base, self.rates = MLP(graph, width, depth, dropout, dropout), (lr, weight_decay)
        self.correction, self.smoothing, self.hops, self.steps = correction, smoothing, hops, steps

    def fit(self, training: Training) -> None:
        guess, known = training.train(self.base, *self.rates), known_labels(self.graph, training)
        errors = torch.zeros_like(guess)
        errors[training.nodes] = known - guess[training.nodes]
        spread_errors = spread(self.graph, errors, self.correction, self.steps, self.hops, -1)
        scale = errors.abs().sum() / len(known) / spread_errors.abs().sum(1, keepdim=True)
        corrected = guess + torch.where(scale <= LARGEST_SCALE, scale, 1) * spread_errors
        corrected[training.nodes] = known
        self.scores = spread(self.graph, corrected, self.smoothing, self.steps, self.hops)

    def predict(self, nodes: Tensor) -> Tensor:
        return self.scores[nodes]
