"""ChebNetII, BernNet or JacobiConv, by basis (He et al. 2022 and 2021; Wang and Zhang 2022)."""

from typing import Any, Literal

import numpy as np
import torch
from numpy.polynomial import chebyshev
from scipy import special, stats
from torch import Tensor, nn

from harness.model import Choice, Graph, Linear, LogUniform, Model, Uniform, When, dropout
from harness.model.layers import take_rows
from harness.model.space import WIDTHS

Basis = Literal["chebyshev", "bernstein", "jacobi"]


class PolynomialFilter(Model):
    """Z = Σ_k θ_k B_k(Â) f(X), where Â is the normalised adjacency without self-loops.

    Under `chebyshev` and `bernstein`, f is an MLP and θ is never negative. Under `jacobi`, f is
    linear, and each output has its own θ_k, times a learned factor of at most `growth` for each
    order up to k. Every basis is converted to Chebyshev's, so that each costs `order` products.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "basis": Choice("chebyshev", "bernstein", "jacobi"),
        "width": When("basis", ["chebyshev", "bernstein"], WIDTHS),
        "a": When("basis", "jacobi", Uniform(-0.75, 2.0)),
        "b": When("basis", "jacobi", Uniform(-0.75, 2.0)),
        "growth": When("basis", "jacobi", Uniform(0.5, 2.0)),
        "dropout": Uniform(0.0, 0.9),
        "propagation_dropout": Uniform(0.0, 0.9),
    }
    full_space = {
        "filter_lr": LogUniform(5e-4, 5e-2),
        "filter_decay": LogUniform(1e-6, 1e-2, or_zero=True),
    }
    defaults = {"features": "row"}

    to_chebyshev: Tensor

    def __init__(
        self,
        graph: Graph,
        basis: Basis = "chebyshev",
        width: int = 64,
        order: int = 10,
        a: float = 1.0,
        b: float = 1.0,
        growth: float = 1.0,
        dropout: float = 0.5,
        propagation_dropout: float = 0.5,
        filter_lr: float = 0.01,
        filter_decay: float = 0.0,
    ) -> None:
        super().__init__(graph)
        if order < 1 or min(a, b) <= -1:
            raise ValueError("order must be 1 or more, and a and b must be above -1")
        self.rate, self.propagation_dropout, self.growth = dropout, propagation_dropout, growth
        self.filter_training = {"lr": filter_lr, "weight_decay": filter_decay}
        self.adjacency = graph.adjacency("symmetric", edge_weights=True)
        self.register_buffer("to_chebyshev", _conversion(basis, order, a, b), persistent=False)
        is_jacobi, outputs = basis == "jacobi", graph.num_classes
        self.project = Linear(graph.num_features, outputs if is_jacobi else width)
        self.classify = None if is_jacobi else Linear(width, outputs)
        self.theta = nn.Parameter(torch.ones(order + 1, outputs if is_jacobi else 1))
        self.factors = None
        if is_jacobi:
            self.factors = nn.Parameter(torch.full((order, 1), min(1 / growth, 1.0)))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.rate, self.training))
        if self.classify is not None:
            h = self.classify(dropout(h.relu(), self.rate, self.training))
        h = dropout(h, self.propagation_dropout, self.training)
        weights, terms = self.to_chebyshev @ self._coefficients(), [h, self.adjacency @ h]
        while len(terms) < len(weights):
            terms.append(2 * (self.adjacency @ terms[-1]) - terms[-2])
        return take_rows((weights[:, None] * torch.stack(terms)).sum(dim=0), nodes)

    def _coefficients(self) -> Tensor:
        if self.factors is None:
            return self.theta.relu()
        factors = [torch.ones_like(self.factors[0])]
        for factor in self.growth * self.factors.tanh():
            factors.append(factors[-1] * factor)
        return self.theta * torch.stack(factors)

    def parameter_groups(self) -> list[dict[str, Any]]:
        layers = [weight for layer in self.children() for weight in layer.parameters()]
        of_filter = list(self.parameters(recurse=False))
        return [{"params": layers}, {"params": of_filter, **self.filter_training}]


def _conversion(basis: Basis, order: int, a: float, b: float) -> Tensor:
    """Return the Chebyshev coefficients of each basis polynomial, in a column."""
    points, k = chebyshev.chebpts1(order + 1)[::-1, None], np.arange(order + 1)
    values = {
        "chebyshev": np.eye(order + 1),  # ChebNetII learns the filter's values at these points
        "bernstein": stats.binom.pmf(k, order, (1 - points) / 2),
        "jacobi": special.eval_jacobi(k, a, b, points),
    }
    return torch.tensor(chebyshev.chebfit(points[:, 0], values[basis], order), dtype=torch.float32)
