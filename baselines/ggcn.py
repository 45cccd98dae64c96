"""GGCN: signed messages and a degree correction (Yan et al. 2022)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import (
    Choice,
    Graph,
    Integer,
    Linear,
    Matrix,
    Model,
    SparseMatrix,
    Uniform,
    dropout,
)
from harness.model.space import WIDTHS
from harness.ops.edges import edge_products
from harness.ops.elu import elu

DECAY_EXPONENT = 3


class GGCN(Model):
    """Each layer gives s (β_+ P + β_- N + β_0 I) H W, added to the earlier layers with a decay.

    P and N hold the positive and negative cosines between neighbours' H W, each times the GCN
    weight of the edge and softplus(a (sqrt(d_j / d_i) - 1) + b).
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "depth": Integer(2, 16, log=True),
        "decay": Uniform(0.0, 1.5),
        "dropout": Uniform(0.0, 0.7),
    }
    full_space = {"width": Choice(80, *WIDTHS.values), "depth": Integer(2, 32, log=True)}
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 16,
        depth: int = 2,
        decay: float = 1.0,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(graph)
        if depth < 2:
            raise ValueError(f"GGCN needs a depth of 2 or more, not {depth}")
        self.rate = dropout
        later = (math.log(decay / number**DECAY_EXPONENT + 1) for number in range(3, depth + 1))
        self.shares = [1.0, *later]
        self.project = Linear(graph.num_features, width)
        sizes = pairwise([graph.num_features, *[width] * (depth - 1), graph.num_classes])
        self.layers = nn.ModuleList(SignedLayer(graph, *size) for size in sizes)

    def forward(self, nodes: Tensor) -> Tensor:
        x = dropout(self.graph.x, self.rate, self.training)
        total, h = elu(self.project(x)), self.layers[0](x)
        for index, share in enumerate(self.shares, start=1):
            total = total + share * dropout(elu(h), self.rate, self.training)
            h = self.layers[index](total)
        return h[nodes]


class SignedLayer(nn.Module):
    def __init__(self, graph: Graph, inputs: int, outputs: int) -> None:
        super().__init__()
        self.adjacency, self.degree_gaps = graph.cached(_edge_terms)
        self.project = Linear(inputs, outputs)
        self.correction = nn.Parameter(torch.tensor([0.5, 0.0]))
        self.channels = nn.Parameter(torch.zeros(3))
        self.scale = nn.Parameter(torch.tensor(2.0))

    def forward(self, h: Matrix) -> Tensor:
        h = self.project(h)
        unit = F.normalize(h, dim=1)[:, None]
        cosines = edge_products(self.adjacency.pattern, unit, unit)[0]
        positive, negative, own = F.softplus(self.scale) * self.channels.softmax(0)
        correction = F.softplus(self.correction[0] * self.degree_gaps + self.correction[1])
        signed = cosines * torch.where(cosines > 0, positive, negative)
        return self.adjacency.with_values(self.adjacency.values * correction * signed) @ h + own * h


def _edge_terms(graph: Graph) -> tuple[SparseMatrix, Tensor]:
    """GCN's weights off the diagonal, and sqrt(d_j / d_i) - 1 for each edge."""
    links = graph.adjacency()
    roots = (links.pattern.offsets.diff() + 1).sqrt()
    receiver, sender = roots[links.pattern.rows], roots[links.pattern.columns]
    return links.with_values(1 / (receiver * sender)), sender / receiver - 1
