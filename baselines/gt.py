"""Graph Transformer: attention over neighbours, with eigenvectors (Dwivedi and Bresson 2021)."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from harness.baselines.layers.edge_attention import edge_attention, edge_attention_bytes
from harness.baselines.layers.hybrid import FeedForward, LaplacianInput
from harness.baselines.layers.transformer import (
    TRANSFORMER_FIRST_TRIALS,
    TRANSFORMER_FULL_SPACE,
    TRANSFORMER_SPACE,
)
from harness.model import Choice, Graph, Model, dropout, take_rows
from harness.model.layers import require_whole_heads


class GT(Model):
    """h = BN(h + O attention(h)), then h = BN(h + FFN(h)), attending along the edges only.

    Departure: a linear classifier.
    """

    revision = 2
    family = "Graph transformers"
    citation = (
        "Dwivedi and Bresson 2021. A generalization of transformer networks to graphs. "
        "arXiv:2012.09699"
    )
    space = TRANSFORMER_SPACE | {"depth": Choice(1, 2, 4)}
    full_space = TRANSFORMER_FULL_SPACE | {"eigenvectors": Choice(4, 8)}
    without_encoding = {"eigenvectors": 0}
    try_first = TRANSFORMER_FIRST_TRIALS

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
        h = self.embed()
        for layer in self.layers:
            h = layer(h)
        return self.classify(take_rows(h, nodes))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        scores = edge_attention_bytes(graph.num_edges, settings["heads"], settings["depth"])
        return super().memory(graph, settings) + scores


class NeighbourLayer(nn.Module):
    def __init__(self, graph: Graph, width: int, heads: int, rate: float) -> None:
        super().__init__()
        self.pattern, self.heads, self.rate = graph.adjacency().pattern, heads, rate
        self.project, self.mix = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)
        self.feed = FeedForward(width, rate)
        self.attention_norm, self.feed_norm = nn.BatchNorm1d(width), nn.BatchNorm1d(width)

    def forward(self, h: Tensor) -> Tensor:
        attended = edge_attention(self.pattern, self.heads, *self.project(h).chunk(3, dim=1))
        h = self.attention_norm(h + self.mix(dropout(attended, self.rate, self.training)))
        return self.feed_norm(h + self.feed(h))
