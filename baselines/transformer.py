"""A plain transformer over the nodes, which sees no edges: a control (Vaswani et al. 2017)."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch import Tensor, nn

from harness.baselines.layers.biased_attention import plain_attention
from harness.baselines.layers.blocks import (
    Reach,
    block_size_for,
    blocks_of,
    score_bytes,
    screening_in_blocks,
)
from harness.baselines.layers.pair_attention import PairAttention
from harness.baselines.layers.transformer import (
    TRANSFORMER_FULL_SPACE,
    TRANSFORMER_SPACE,
    TransformerLayer,
)
from harness.model import Choice, Graph, Linear, Model, dropout
from harness.model.layers import require_whole_heads
from harness.ops.layer_norm import LayerNorm


class Transformer(Model):
    """Graphormer's layers without its degree encoding and distance bias.

    Departures: pre-norm, no position encoding and no attention dropout. On a large graph,
    attention stays within random blocks unless `attention` is "exact".
    """

    revision = 2
    family = "Graph transformers"
    space = TRANSFORMER_SPACE | {"edges": Choice("undirected")}
    screening = staticmethod(screening_in_blocks)
    full_space = TRANSFORMER_FULL_SPACE

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        heads: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.5,
        attention: Reach = "auto",
        block_size: int = 128,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.heads, self.input_dropout = heads, input_dropout
        self.pairs = graph.pair_bias(heads)
        size = block_size_for(graph, "exact" if self.pairs else attention, block_size)
        self.blocks = blocks_of(graph, size, random=True)
        self.project = Linear(graph.num_features, width)
        self.layers = nn.ModuleList(TransformerLayer(width, dropout) for _ in range(depth))
        self.classify = nn.Sequential(LayerNorm(width), nn.Linear(width, graph.num_classes))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.input_dropout, self.training))
        attend: Callable[..., Tensor] = partial(plain_attention, self.blocks, self.heads)
        attend = PairAttention(self.graph, self.pairs) if self.pairs else attend
        for layer in self.layers:
            wanted = nodes if layer is self.layers[-1] else None
            h = layer(h, partial(attend, wanted), wanted)
        return self.classify(h)

    def approximation(self) -> str | None:
        return self.blocks.approximation()

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return super().memory(graph, settings) + score_bytes(graph, settings)
