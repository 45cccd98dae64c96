"""Graphormer: degree encoding and a learned shortest-path bias in attention (Ying et al. 2021)."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from harness.baselines.layers.attention_kernel import PADDING
from harness.baselines.layers.biased_attention import biased_attention, padded
from harness.baselines.layers.blocks import (
    Reach,
    block_size_for,
    blocks_of,
    score_bytes,
    screening_in_blocks,
)
from harness.baselines.layers.edge_attention import edge_attention_bytes
from harness.baselines.layers.pair_attention import PairAttention
from harness.baselines.layers.transformer import (
    TRANSFORMER_FULL_SPACE,
    TRANSFORMER_SPACE,
    TransformerLayer,
)
from harness.model import Graph, Linear, Model, SparseMatrix, dropout
from harness.model.hops import distances_among
from harness.model.layers import require_whole_heads
from harness.ops.layer_norm import LayerNorm

MAX_DEGREE = 63
MAX_DISTANCE = PADDING - 2


class Graphormer(Model):
    """h_i = x_i W + z_in(i) + z_out(i), and scores q_i · k_j / sqrt(d) + b[distance(i, j)].

    Departures: the paper predicts properties of whole molecules, so there is no virtual node or
    edge encoding here, and the network is far smaller. Attention has no dropout. Distances past 5
    share a bias with unreachable pairs. The bias starts out falling with distance, and by a further
    `far_penalty` past the neighbours, since a flat start drowns them among thousands. On a large
    graph, unless `attention` is "exact", a node attends to its graph-aware block and to all its
    `neighbours`.
    """

    revision = 2
    family = "Graph transformers"
    space = TRANSFORMER_SPACE
    screening = staticmethod(screening_in_blocks)
    full_space = TRANSFORMER_FULL_SPACE
    without_encoding = {"degrees": False}  # only a pair encoding replaces the distance bias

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
        degrees: bool = True,
        neighbours: bool = True,
        far_penalty: float = 4.0,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.input_dropout = input_dropout
        self.pairs = graph.pair_bias(heads)
        size = block_size_for(graph, "exact" if self.pairs else attention, block_size)
        self.blocks = blocks_of(graph, size)
        self.across = None
        if neighbours and self.blocks.count > 1:
            self.across = graph.cached(_edges_across_blocks, size)
        self.degrees = graph.cached(_degrees)
        self.project = Linear(graph.num_features, width)
        self.centrality = None
        if degrees:
            self.centrality = nn.Parameter(0.02 * torch.randn(2, MAX_DEGREE + 1, width))
        if not self.pairs:
            self.distances = graph.cached(_block_distances, size)
            slopes = 2.0 * torch.arange(heads, 0, -1) / heads
            distances = torch.arange(MAX_DISTANCE + 2)
            self.bias = nn.Parameter(-slopes[:, None] * distances - far_penalty * (distances > 1))
        self.layers = nn.ModuleList(TransformerLayer(width, dropout) for _ in range(depth))
        self.classify = nn.Sequential(LayerNorm(width), nn.Linear(width, graph.num_classes))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.input_dropout, self.training))
        if self.centrality is not None:
            for table, degrees in zip(self.centrality, self.degrees, strict=True):
                h = h + table.index_select(0, degrees)
        attend = self._attention()
        for layer in self.layers:
            wanted = nodes if layer is self.layers[-1] else None
            h = layer(h, partial(attend, wanted), wanted)
        return self.classify(h)

    def _attention(self) -> Callable[..., Tensor]:
        if self.pairs:
            return PairAttention(self.graph, self.pairs)
        return partial(biased_attention, self.blocks, self.distances, self.bias, across=self.across)

    def approximation(self) -> str | None:
        if self.across is None:
            return self.blocks.approximation()
        return "attention to all neighbours and within graph-aware blocks, not exact"

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        size = block_size_for(graph, settings["attention"], settings["block_size"])
        distances = 4.0 * graph.num_nodes * size
        scores = 2 * score_bytes(graph, settings)
        scores += edge_attention_bytes(graph.num_edges, settings["heads"], settings["depth"])
        return super().memory(graph, settings) + distances + scores


def _degrees(graph: Graph) -> Tensor:
    degrees = np.stack([graph.links.sum(axis=0), graph.links.sum(axis=1)])
    return torch.as_tensor(degrees, device=graph.device).long().clamp(max=MAX_DEGREE)


def _block_distances(graph: Graph, size: int) -> Tensor:
    blocks = blocks_of(graph, size)
    distances = torch.stack(
        [distances_among(graph, part, MAX_DISTANCE) for part in blocks.members.split(blocks.size)]
    )
    return padded(distances, blocks)


def _edges_across_blocks(graph: Graph, size: int) -> SparseMatrix:
    blocks, links = blocks_of(graph, size), graph.links.tocoo()
    block_of = blocks.slots.cpu().numpy() // blocks.size
    crosses = block_of[links.row] != block_of[links.col]
    across = sparse.coo_array(
        (links.data[crosses], (links.row[crosses], links.col[crosses])), links.shape
    )
    return SparseMatrix.from_scipy(across, graph.device)
