"""Exphormer: GPS with attention on edges, an expander and virtual nodes (Shirzad et al. 2023)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from harness.baselines.layers.edge_attention import edge_attention, edge_attention_bytes
from harness.baselines.layers.hybrid import HybridLayer, LaplacianInput
from harness.baselines.layers.transformer import (
    TRANSFORMER_FIRST_TRIALS,
    TRANSFORMER_FULL_SPACE,
    TRANSFORMER_SPACE,
)
from harness.model import (
    Choice,
    Graph,
    Model,
    SparseMatrix,
    take_rows,
)
from harness.model.layers import require_whole_heads
from harness.ops.links import binary_links
from harness.ops.pattern import Pattern

# The graph's edges, the expander's, and those of the virtual nodes.
EDGE_KINDS = 3


class Exphormer(Model):
    """Scores are q_i · (e ⊙ k_j) / sqrt(d), with a learned e for each kind of edge.

    Departures: the expander is one seeded union of random cycles, not redrawn until it is
    near-Ramanujan; each layer learns its e directly; edges to and from a virtual node share one.
    """

    revision = 1
    family = "Graph transformers"
    citation = "Shirzad et al. 2023. Exphormer: sparse transformers for graphs. arXiv:2303.06147"
    space = TRANSFORMER_SPACE | {"depth": Choice(1, 2, 4), "virtual_nodes": Choice(0, 1)}
    full_space = TRANSFORMER_FULL_SPACE
    without_encoding = {"eigenvectors": 0}
    try_first = TRANSFORMER_FIRST_TRIALS

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        heads: int = 2,
        dropout: float = 0.2,
        input_dropout: float = 0.0,
        eigenvectors: int = 0,
        cycles: int = 3,
        virtual_nodes: int = 1,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        pattern = graph.cached(_attention_pattern, cycles, virtual_nodes)
        self.embed = LaplacianInput(graph, width, eigenvectors, input_dropout)
        self.virtual = nn.Parameter(torch.randn(virtual_nodes, width))
        self.attentions = nn.ModuleList(KindAttention(pattern, width, heads) for _ in range(depth))
        self.layers = nn.ModuleList(HybridLayer(graph, width, dropout) for _ in range(depth))
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, virtual = self.embed(), self.virtual
        for layer, attention in zip(self.layers, self.attentions, strict=True):
            attended, virtual = attention(torch.cat([h, virtual])).split([len(h), len(virtual)])
            h = layer(h, attended)
        return self.classify(take_rows(h, nodes))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        added = 2 * graph.num_nodes * (settings["cycles"] + settings["virtual_nodes"])
        scores = edge_attention_bytes(graph.num_edges + added, settings["heads"], settings["depth"])
        return 1.5 * super().memory(graph, settings) + scores


class KindAttention(nn.Module):
    """Each kind of edge reads its own copy of the keys, so no edge needs a vector of its own."""

    def __init__(self, pattern: Pattern, width: int, heads: int) -> None:
        super().__init__()
        self.pattern, self.heads = pattern, heads
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.kinds = nn.Parameter(torch.randn(EDGE_KINDS, 1, width) * 3**-0.5)

    def forward(self, h: Tensor) -> Tensor:
        query, key, value = self.project(h).chunk(3, dim=1)
        keys, values = (self.kinds * key).flatten(0, 1), value.repeat(EDGE_KINDS, 1)
        return edge_attention(self.pattern, self.heads, query, keys, values)


def expander(nodes: int, cycles: int) -> sparse.csr_array:
    """The union of random Hamiltonian cycles, which is an expander with high probability."""
    random = np.random.RandomState(0)
    orders = np.array([random.permutation(nodes) for _ in range(cycles)], int).reshape(-1, nodes)
    links = binary_links(orders.ravel(), np.roll(orders, 1, axis=1).ravel(), nodes)
    return (links + links.T).sign().tocsr()


def _attention_pattern(graph: Graph, cycles: int, virtual_nodes: int) -> Pattern:
    nodes, size = graph.num_nodes, graph.num_nodes + virtual_nodes
    real = np.tile(np.arange(nodes), virtual_nodes)
    hubs = binary_links(real, np.repeat(np.arange(nodes, size), nodes), size)
    kinds = [graph.links.copy(), expander(nodes, cycles), hubs + hubs.T]
    for links in kinds:
        links.resize((size, size))
    return SparseMatrix.from_scipy(sparse.hstack(kinds), graph.device).pattern
