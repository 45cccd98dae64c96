"""Platonov et al.'s residual network, whose blocks keep a node apart from its neighbours."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.layers.edge_attention import edge_attention_bytes
from harness.model import Choice, Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.layers import DenseLinear, require_whole_heads
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.layer_norm import LayerNorm


class SeparatedModel(Model):
    """h += block(LN(h)) for each block, between a projection with GELU and a normed classifier.

    Departure: Adam, where the authors use AdamW without decay. Subclasses define `blocks`.
    """

    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "heads": Choice(1, 2, 4),
        "dropout": Uniform(0.0, 0.7),
    }
    full_space = {"heads": Choice(1, 2, 4, 8)}
    defaults = {"lr": 0.003}

    def __init__(
        self, graph: Graph, width: int = 64, depth: int = 2, heads: int = 2, dropout: float = 0.2
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.rate, self.project = dropout, Linear(graph.num_features, width)
        blocks = [block for _ in range(depth) for block in self.blocks(width, heads)]
        self.layers = nn.ModuleList(nn.Sequential(LayerNorm(width), each) for each in blocks)
        self.classify = nn.Sequential(LayerNorm(width), nn.Linear(width, graph.num_classes))

    def blocks(self, width: int, heads: int) -> list[nn.Module]:
        raise NotImplementedError

    def forward(self, nodes: Tensor) -> Tensor:
        h = F.gelu(dropout(self.project(self.graph.x), self.rate, self.training))
        for layer in self.layers:
            h = h + dropout(layer(h), self.rate, self.training)
        return self.classify(take_rows(h, nodes))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        scores = edge_attention_bytes(graph.num_edges, settings["heads"], settings["depth"])
        return 2 * super().memory(graph, settings) + scores


class TwoLayers(nn.Module):
    def __init__(self, inputs: int, width: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.first = DenseLinear(inputs, width)
        self.second = DenseLinear(width, width)

    def forward(self, h: Tensor) -> Tensor:
        return self.second(F.gelu(dropout(self.first(h), self.rate, self.training)))
