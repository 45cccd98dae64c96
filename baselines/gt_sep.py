"""GT-sep: a transformer over neighbours, with the node kept apart (Platonov et al. 2023)."""

import torch
from torch import Tensor, nn

from harness.baselines.layers.separated import SeparatedModel, TwoLayers
from harness.model.layers import DenseLinear
from harness.ops.edges import aggregate, edge_products, edge_softmax
from harness.ops.pattern import Pattern


class GTSep(SeparatedModel):
    """One block is [h_i, Σ_j softmax_j(q_i · k_j / sqrt(d)) v_j] W, and the next an MLP."""

    revision = 1
    family = "Graph transformers"

    def blocks(self, width: int, heads: int) -> list[nn.Module]:
        attention = BesideAttention(self.graph.adjacency().pattern, width, heads)
        return [attention, TwoLayers(width, width, self.rate)]


class BesideAttention(nn.Module):
    def __init__(self, pattern: Pattern, width: int, heads: int) -> None:
        super().__init__()
        self.pattern, self.heads = pattern, heads
        self.project, self.mix = DenseLinear(width, 3 * width), DenseLinear(2 * width, width)

    def forward(self, h: Tensor) -> Tensor:
        query, key, value = self.project(h).unflatten(1, (3, self.heads, -1)).unbind(1)
        scores = edge_products(self.pattern, query * query.shape[-1] ** -0.5, key)
        heard = aggregate(self.pattern, edge_softmax(self.pattern, scores), value)
        return self.mix(torch.cat([h, heard.flatten(1)], dim=1))
