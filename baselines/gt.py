"""Graph Transformer: attention over neighbours, with eigenvectors (Dwivedi and Bresson 2021)."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from harness.baselines.layers.edge_attention import (
    attention_maps,
    edge_attention,
    edge_attention_bytes,
)
from harness.baselines.layers.hybrid import FeedForward, LaplacianInput
from harness.baselines.layers.last_rows import LastRows
from harness.baselines.layers.transformer import (
    TRANSFORMER_FULL_SPACE,
    TRANSFORMER_SPACE,
)
from harness.model import Choice, Graph, Model, take_rows
from harness.model.layers import DenseLinear, require_whole_heads
from harness.ops.dense import affine
from harness.ops.masks import fused_dropout


class GT(Model):
    """h = BN(h + O attention(h)), then h = BN(h + FFN(h)), attending along the edges only.

    Departure: a linear classifier.
    """

    revision = 3
    family = "Graph transformers"
    space = TRANSFORMER_SPACE
    full_space = TRANSFORMER_FULL_SPACE | {"eigenvectors": Choice(4, 8)}
    without_encoding = {"eigenvectors": 0}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 4,
        heads: int = 2,
        dropout: float = 0.2,
        input_dropout: float = 0.0,
        eigenvectors: int = 8,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.embed = LaplacianInput(graph, width, eigenvectors, input_dropout)
        self.layers = nn.ModuleList(
            NeighbourLayer(graph, width, heads, dropout) for _ in range(depth)
        )
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, last = self.embed(), LastRows(self.layers, nodes)
        for layer, rows in zip(self.layers, last.by_layer, strict=True):
            h = layer(h, rows)
        return self.classify(last.taken_from(h))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        scores = edge_attention_bytes(graph.num_edges, settings["heads"], settings["depth"])
        return super().memory(graph, settings) + scores


class NeighbourLayer(nn.Module):
    def __init__(self, graph: Graph, width: int, heads: int, rate: float) -> None:
        super().__init__()
        self.adjacency, self.heads, self.rate = graph.adjacency(), heads, rate
        self.project = DenseLinear(width, 3 * width, bias=False)
        self.mix = DenseLinear(width, width)
        self.feed = FeedForward(width, rate)
        self.attention_norm, self.feed_norm = nn.BatchNorm1d(width), nn.BatchNorm1d(width)

    def forward(self, h: Tensor, rows: Tensor | None = None) -> Tensor:
        own, pattern = take_rows(h, rows), take_rows(self.adjacency, rows).pattern
        query, key, value = attention_maps(self.project, self.heads)
        projected = affine(own, query.T), affine(h, key.T), affine(h, value.T)
        attended = edge_attention(pattern, self.heads, *projected)
        h = self.attention_norm(own + self.mix(fused_dropout(attended, self.rate, self.training)))
        return self.feed_norm(h + self.feed(h))
