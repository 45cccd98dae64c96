"""ACM-GCN: each node mixes low-pass, high-pass and identity channels (Luan et al. 2022)."""

import torch
from torch import Tensor, nn

from harness.model import Graph, Matrix, Model, Uniform, dropout, take_rows
from harness.model.space import WIDTHS

CHANNELS = 3


class ACMGCN(Model):
    """The channels are ReLU(F H W_F) for F = Â, I - Â and I, with Â the row-normalised A + I.

    A node weighs them by softmax(sigmoid(scores) W_mix / 3). This is the plain ACM-GCN, without
    the layer norm and adjacency channel of the paper's + and ++ variants.
    """

    revision = 1
    family = "Other GNNs"
    space = {"width": WIDTHS, "dropout": Uniform(0.0, 0.9)}
    defaults = {"features": "row", "lr": 0.05}

    def __init__(self, graph: Graph, width: int = 64, dropout: float = 0.5) -> None:
        super().__init__(graph)
        self.rate = dropout
        self.first = ChannelMixing(graph, graph.num_features, width)
        self.second = ChannelMixing(graph, width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.first(dropout(self.graph.x, self.rate, self.training), None)
        return self.second(dropout(h, self.rate, self.training), nodes)


class ChannelMixing(nn.Module):
    def __init__(self, graph: Graph, inputs: int, outputs: int) -> None:
        super().__init__()
        self.adjacency = graph.adjacency("mean", self_loops=True)
        self.weight = _uniform(outputs**-0.5, inputs, CHANNELS * outputs)
        self.score = _uniform(1.0, CHANNELS, outputs, 1)
        self.mix = _uniform(CHANNELS**-0.5, CHANNELS, CHANNELS)

    def forward(self, h: Matrix, nodes: Tensor | None) -> Tensor:
        low, high, own = (h @ self.weight).chunk(CHANNELS, dim=1)
        smooth = take_rows(self.adjacency, nodes)
        filtered = [smooth @ low, take_rows(high, nodes) - smooth @ high, take_rows(own, nodes)]
        channels = torch.stack(filtered).relu()
        scores = (channels @ self.score)[..., 0].sigmoid()
        shares = (self.mix.T @ scores / CHANNELS).softmax(dim=0)
        return CHANNELS * (shares[..., None] * channels).sum(0)


def _uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
