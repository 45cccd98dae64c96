"""The parts that GT, GraphGPS and Exphormer share."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.layers.convolution import Convolution
from harness.model import Graph, Linear, dropout, take_rows
from harness.model.encodings import laplacian_eigenvectors
from harness.model.layers import DenseLinear
from harness.ops.masks import fused_dropout

Activation = Literal["relu", "gelu"]


class LaplacianInput(nn.Module):
    """The projected features plus a projection of eigenvectors, whose signs training flips."""

    def __init__(self, graph: Graph, width: int, eigenvectors: int, rate: float) -> None:
        super().__init__()
        self.x, self.rate = graph.x, rate
        self.features = Linear(graph.num_features, width)
        self.vectors = laplacian_eigenvectors(graph, eigenvectors) if eigenvectors else None
        self.positions = DenseLinear(eigenvectors, width) if eigenvectors else None

    def forward(self) -> Tensor:
        h, vectors = self.features(dropout(self.x, self.rate, self.training)), self.vectors
        if vectors is None or self.positions is None:
            return h
        if self.training:
            vectors = vectors * (2 * torch.randint_like(vectors[0], 2) - 1)
        return h + self.positions(vectors)


class FeedForward(nn.Module):
    def __init__(self, width: int, rate: float, activation: Activation = "relu") -> None:
        super().__init__()
        self.rate, self.activation = rate, activation
        self.expand, self.shrink = DenseLinear(width, 2 * width), DenseLinear(2 * width, width)

    def forward(self, h: Tensor, rows: Tensor | None = None) -> Tensor:
        hidden, is_relu = self.expand(h), self.activation == "relu"
        hidden = hidden if is_relu else F.gelu(hidden)
        return self.shrink(fused_dropout(hidden, self.rate, self.training, relu=is_relu, rows=rows))


class HybridLayer(nn.Module):
    """The GPS layer: a GCN beside attention, each with a residual and a norm, then an MLP."""

    def __init__(
        self,
        graph: Graph,
        width: int,
        rate: float,
        norm: bool = True,
        activation: Activation = "relu",
    ) -> None:
        super().__init__()
        self.rate = rate
        self.local = Convolution(graph, width, width)
        self.feed = FeedForward(width, rate, activation)
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(width) if norm else nn.Identity() for _ in range(3)
        )

    def forward(self, h: Tensor, attended: Tensor, rows: Tensor | None = None) -> Tensor:
        """Gives only the `rows`, which are all that `attended` holds."""
        own = take_rows(h, rows)
        h = self._add(0, own, self.local(h, rows), rows) + self._add(1, own, attended, rows)
        return self._add(2, h, self.feed(h, rows), rows)

    def _add(self, norm: int, h: Tensor, update: Tensor, rows: Tensor | None) -> Tensor:
        added = fused_dropout(update, self.rate, self.training, residual=h, rows=rows)
        return self.norms[norm](added)
