"""Exphormer: GPS with attention on edges, an expander and virtual nodes (Shirzad et al. 2023)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from harness.baselines.layers.edge_attention import (
    attention_maps,
    edge_attention,
    edge_attention_bytes,
)
from harness.baselines.layers.hybrid import HybridLayer, LaplacianInput
from harness.baselines.layers.last_rows import LastRows
from harness.baselines.layers.transformer import (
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
from harness.model.layers import DenseLinear, require_whole_heads
from harness.ops.dense import affine
from harness.ops.links import binary_links

# The graph's edges, the expander's, and those of the virtual nodes.
EDGE_KINDS = 3


class Exphormer(Model):
    """Scores are q_i · (e ⊙ k_j) / sqrt(d), with a learned e for each kind of edge.

    Departures: the expander is one seeded union of random cycles, not redrawn until it is
    near-Ramanujan; each layer learns its e directly; edges to and from a virtual node share one.
    """

    revision = 2
    family = "Graph transformers"
    space = TRANSFORMER_SPACE | {"virtual_nodes": Choice(0, 1)}
    full_space = TRANSFORMER_FULL_SPACE
    without_encoding = {"eigenvectors": 0}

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
        edges = graph.cached(_attention_edges, cycles, virtual_nodes)
        self.embed = LaplacianInput(graph, width, eigenvectors, input_dropout)
        self.virtual = nn.Parameter(torch.randn(virtual_nodes, width))
        self.attentions = nn.ModuleList(KindAttention(edges, width, heads) for _ in range(depth))
        self.layers = nn.ModuleList(HybridLayer(graph, width, dropout) for _ in range(depth))
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, virtual, last = self.embed(), self.virtual, LastRows(self.layers, nodes)
        for layer, attention, rows in zip(self.layers, self.attentions, last.by_layer, strict=True):
            attended = attention(torch.cat([h, virtual]) if len(virtual) else h, rows)
            if rows is None and len(virtual):
                attended, virtual = attended.split([len(h), len(virtual)])
            h = layer(h, attended, rows)
        return self.classify(last.taken_from(h))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        added = 2 * graph.num_nodes * (settings["cycles"] + settings["virtual_nodes"])
        scores = edge_attention_bytes(graph.num_edges + added, settings["heads"], settings["depth"])
        return 1.5 * super().memory(graph, settings) + scores


class KindEdges(NamedTuple):
    """The same edges twice. A sender has one value, and a key for each kind of edge."""

    to_keys: SparseMatrix
    to_values: SparseMatrix


class KindAttention(nn.Module):
    """Each kind of edge reads its own copy of the keys, so no edge needs a vector of its own."""

    def __init__(self, edges: KindEdges, width: int, heads: int) -> None:
        super().__init__()
        self.edges, self.heads = edges, heads
        self.project = DenseLinear(width, 3 * width, bias=False)
        self.kinds = nn.Parameter(torch.randn(EDGE_KINDS, 1, width) * 3**-0.5)

    def forward(self, h: Tensor, rows: Tensor | None = None) -> Tensor:
        query, key, value = attention_maps(self.project, self.heads)
        key_of_each_kind = (self.kinds.mT * key).flatten(0, 1)
        keys = affine(h, key_of_each_kind.T).view(-1, h.shape[1])
        to_keys, to_values = (take_rows(each, rows).pattern for each in self.edges)
        queries = affine(take_rows(h, rows), query.T)
        return edge_attention(to_keys, self.heads, queries, keys, affine(h, value.T), to_values)


def expander(nodes: int, cycles: int) -> sparse.csr_array:
    """The union of random Hamiltonian cycles, which is an expander with high probability."""
    random = np.random.RandomState(0)
    orders = np.array([random.permutation(nodes) for _ in range(cycles)], int).reshape(-1, nodes)
    links = binary_links(orders.ravel(), np.roll(orders, 1, axis=1).ravel(), nodes)
    return (links + links.T).sign().tocsr()


def _attention_edges(graph: Graph, cycles: int, virtual_nodes: int) -> KindEdges:
    nodes, size = graph.num_nodes, graph.num_nodes + virtual_nodes
    real = np.tile(np.arange(nodes), virtual_nodes)
    hubs = binary_links(real, np.repeat(np.arange(nodes, size), nodes), size)
    kinds = [graph.links, expander(nodes, cycles), hubs + hubs.T]
    parts = [links.tocoo() for links in kinds]
    receivers = np.concatenate([part.row for part in parts])
    keys = np.concatenate([EDGE_KINDS * part.col + kind for kind, part in enumerate(parts)])
    ones = np.ones(len(keys), np.float32)  # a later conversion would merge repeated edges
    to_keys = sparse.csr_array((ones, (receivers, keys)), (size, EDGE_KINDS * size))
    layout = (to_keys.data, to_keys.indices // EDGE_KINDS, to_keys.indptr)
    to_values = sparse.csr_array(layout, (size, size))
    return KindEdges(
        *(SparseMatrix.from_scipy(each, graph.device) for each in (to_keys, to_values))
    )
