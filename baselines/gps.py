"""GraphGPS: message passing beside all-pairs attention in every layer (Rampášek et al. 2022)."""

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
from harness.baselines.layers.hybrid import Activation, HybridLayer, LaplacianInput
from harness.baselines.layers.last_rows import LastRows
from harness.baselines.layers.pair_attention import PairAttention
from harness.baselines.layers.transformer import (
    TRANSFORMER_FULL_SPACE,
    TRANSFORMER_SPACE,
)
from harness.model import Choice, Graph, Model
from harness.model.layers import DenseLinear, require_whole_heads


class GPS(Model):
    """The GCN + Transformer instance of the GPS recipe, with Laplacian eigenvectors.

    The defaults are the paper's layer, with batch norm. For node classification its authors use no
    norm and GELU.

    Departures: the eigenvectors are those of the normalised Laplacian, and enter through a linear
    map, not a DeepSet. Attention has no dropout.
    On a large graph it stays within graph-aware blocks unless `attention` is "exact".
    """

    revision = 3
    family = "Graph transformers"
    space = TRANSFORMER_SPACE | {
        "norm": Choice(True, False),
        "activation": Choice("relu", "gelu"),
    }
    screening = staticmethod(screening_in_blocks)
    full_space = TRANSFORMER_FULL_SPACE | {"eigenvectors": Choice(4, 8)}
    without_encoding = {"eigenvectors": 0}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        heads: int = 2,
        dropout: float = 0.2,
        input_dropout: float = 0.0,
        eigenvectors: int = 8,
        attention: Reach = "auto",
        block_size: int = 128,
        norm: bool = True,
        activation: Activation = "relu",
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.heads, self.pairs = heads, graph.pair_bias(heads)
        size = block_size_for(graph, "exact" if self.pairs else attention, block_size)
        self.blocks = blocks_of(graph, size)
        self.embed = LaplacianInput(graph, width, eigenvectors, input_dropout)
        self.attentions = nn.ModuleList(SelfAttention(width) for _ in range(depth))
        self.layers = nn.ModuleList(
            HybridLayer(graph, width, dropout, norm, activation) for _ in range(depth)
        )
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, last = self.embed(), LastRows(self.layers, nodes)
        attend: Callable[..., Tensor] = partial(plain_attention, self.blocks, self.heads)
        attend = PairAttention(self.graph, self.pairs) if self.pairs else attend
        for layer, attention, rows in zip(self.layers, self.attentions, last.by_layer, strict=True):
            h = layer(h, attention(h, attend, rows), rows)
        return self.classify(last.taken_from(h))

    def approximation(self) -> str | None:
        return self.blocks.approximation()

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return super().memory(graph, settings) + score_bytes(graph, settings)


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.mix = DenseLinear(width, 3 * width), DenseLinear(width, width)

    def forward(self, h: Tensor, attend: Callable[..., Tensor], rows: Tensor | None) -> Tensor:
        projected = self.project(h).chunk(3, dim=1)
        return self.mix(attend(rows, *projected))
