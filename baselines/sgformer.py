"""SGFormer: one layer of linear all-pairs attention, blended with a GCN (Wu et al. 2023)."""

from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn

from harness.baselines.layers.convolution import Convolution
from harness.baselines.layers.linear_attention import linear_attention
from harness.model import (
    Choice,
    Graph,
    Linear,
    LogUniform,
    Matrix,
    Model,
    Uniform,
    take_rows,
)
from harness.model.layers import DenseLinear
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout
from harness.ops.norms import norm_dropout


class SGFormer(Model):
    """The attention is (N V + Q Kᵀ V) / (N + Q Kᵀ 1), with Q and K of unit Frobenius norm.

    That is the authors' normalisation, which PyG's SGFormer does not follow. As in their
    code, one switch, `norm`, gives the attention layer norm and the GCN batch norm.

    The attention branch may have its own dropout and weight decay, and without `value_map` V is
    its input. Departure: the GCN's optional residuals are linear maps, as in our classic GNNs.
    """

    revision = 1
    tensors_a_layer = 10
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "graph_weight": Choice(0.2, 0.5, 0.8, 0.95),
        "norm": Choice(False, True),
        "residual": Choice(False, True),
        "dropout": Uniform(0.0, 0.8),
    }
    full_space = {
        "graph_weight": Uniform(0.2, 0.95),
        "attention_weight": Choice(0.5, 1.0),
        "attention_dropout": Uniform(0.0, 0.8),
        "attention_decay": LogUniform(1e-6, 1e-2),
        "value_map": Choice(True, False),
    }
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 2,
        graph_weight: float = 0.8,
        attention_weight: float = 0.5,
        norm: bool = False,
        residual: bool = False,
        dropout: float = 0.5,
        attention_dropout: float | None = None,
        attention_decay: float | None = None,
        value_map: bool = True,
    ) -> None:
        super().__init__(graph)
        self.graph_weight, self.attention_weight = graph_weight, attention_weight
        self.rate, self.attention_decay = dropout, attention_decay
        self.attention_rate = dropout if attention_dropout is None else attention_dropout
        layer_norm, batch_norm = (LayerNorm, nn.BatchNorm1d) if norm else (nn.Identity,) * 2
        self.embed = nn.Sequential(Linear(graph.num_features, width), layer_norm(width))
        self.project, self.norm = DenseLinear(width, (2 + value_map) * width), layer_norm(width)
        sizes = list(pairwise([graph.num_features, *[width] * depth]))
        self.convolutions = nn.ModuleList(Convolution(graph, *size) for size in sizes)
        self.skips = nn.ModuleList(Linear(*size, bias=False) for size in sizes if residual)
        self.norms = nn.ModuleList(batch_norm(width) for _ in range(depth - 1))
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.classify(torch.lerp(self._global(nodes), self._local(nodes), self.graph_weight))

    def parameter_groups(self) -> list[dict[str, Any]]:
        attention = nn.ModuleList([self.embed, self.project, self.norm])
        rest = nn.ModuleList([self.convolutions, self.skips, self.norms, self.classify])
        decay = {} if self.attention_decay is None else {"weight_decay": self.attention_decay}
        return [{"params": attention.parameters(), **decay}, {"params": rest.parameters()}]

    def _global(self, nodes: Tensor) -> Tensor:
        h = fused_dropout(self.embed(self.graph.x), self.attention_rate, self.training, relu=True)
        own = take_rows(h, nodes)
        attended = linear_attention(h, own, self.project, from_mean=False)
        h = self.norm(torch.lerp(own, attended, self.attention_weight))
        return fused_dropout(h, self.attention_rate, self.training)

    def _local(self, nodes: Tensor) -> Tensor:
        h = self.graph.x
        for index, norm in enumerate(self.norms):
            h = norm_dropout(self._convolve(index, h, None), norm, "relu", self.rate, self.training)
        return self._convolve(-1, h, nodes)

    def _convolve(self, index: int, h: Matrix, nodes: Tensor | None) -> Tensor:
        output = self.convolutions[index](h, nodes)
        if not self.skips:
            return output
        return cast(Linear, self.skips[index]).added_to(output, take_rows(h, nodes))
