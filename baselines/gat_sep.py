"""GAT-sep: GAT with a node's own vector beside its neighbours' (Platonov et al. 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.layers.additive_attention import SLOPE
from harness.baselines.layers.separated import SeparatedModel, TwoLayers
from harness.model.layers import DenseLinear
from harness.ops.edges import aggregate, edge_softmax, edge_sums
from harness.ops.pattern import Pattern


class GATSep(SeparatedModel):
    """A block is MLP([v_i, Σ_j softmax_j(LeakyReLU(a · v_i + b · v_j)) v_j]), with v = h W."""

    revision = 1
    family = "Other GNNs"

    def blocks(self, width: int, heads: int) -> list[nn.Module]:
        attention = BesideAttention(self.graph.adjacency().pattern, width, heads)
        return [nn.Sequential(attention, TwoLayers(2 * width, width, self.rate))]


class BesideAttention(nn.Module):
    def __init__(self, pattern: Pattern, width: int, heads: int) -> None:
        super().__init__()
        self.pattern, self.heads, self.project = pattern, heads, DenseLinear(width, width)
        self.receiver = DenseLinear(width, heads, bias=False)
        self.sender = DenseLinear(width, heads)

    def forward(self, h: Tensor) -> Tensor:
        values = self.project(h)
        scores = edge_sums(self.pattern, self.receiver(values), self.sender(values))
        weights = edge_softmax(self.pattern, F.leaky_relu(scores, SLOPE))
        heard = aggregate(self.pattern, weights, values.unflatten(1, (self.heads, -1)))
        return torch.cat([values, heard.flatten(1)], dim=1)
