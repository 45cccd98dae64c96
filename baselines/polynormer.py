"""Polynormer: polynomial local attention, then linear global attention (Deng et al. 2024)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines.layers.edge_attention import edge_attention_bytes
from harness.baselines.layers.graph_attention import GraphAttention
from harness.baselines.layers.last_rows import LastRows
from harness.model import Choice, Graph, Integer, Linear, Model, Uniform, dropout, take_rows
from harness.model.layers import DenseLinear
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.dense import add_product, affine
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout


class Polynormer(Model):
    """Local layers train alone for `warmup` epochs. Global layers then work on their sum.

    This is the paper's Polynormer-r, with ReLU. Departures: the global phase starts from the last
    warm-up weights, not the best ones, β is always a sigmoid, and all layers share one dropout.
    β starts at a constant, where theirs is drawn by Xavier's rule, and there is no `pre_ln`, which
    they use on Questions.
    """

    revision = 2
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "global_depth": Choice(1, 2),
        "heads": Choice(1, 2),
        "dropout": Uniform(0.0, 0.7),
        "input_dropout": Uniform(0.0, 0.8),
    }
    full_space = {
        "global_depth": Integer(1, 4),
        "heads": Choice(1, 2, 8, 16),
        "warmup": Choice(100, 200),
    }

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 3,
        global_depth: int = 2,
        heads: int = 1,
        dropout: float = 0.5,
        input_dropout: float = 0.15,
        warmup: int = 100,
    ) -> None:
        super().__init__(graph)
        self.rate, self.input_dropout, self.warmup_epochs = dropout, input_dropout, warmup
        self.project = Linear(graph.num_features, width)
        self.local_layers = nn.ModuleList(
            LocalLayer(graph, width, heads, dropout) for _ in range(depth)
        )
        self.global_layers = nn.ModuleList(GlobalLayer(width, heads) for _ in range(global_depth))
        self.norm, self.mix = LayerNorm(width), DenseLinear(width, width)
        self.classify_local = nn.Linear(width, graph.num_classes)
        self.classify_global = nn.Linear(width, graph.num_classes)
        self.is_global = False

    def start_epoch(self, epoch: int) -> None:
        self.is_global = epoch >= self.warmup_epochs

    def get_extra_state(self) -> Tensor:
        """The phase is kept with the weights, and off the card, where reading it would wait."""
        return torch.tensor(self.is_global)

    def set_extra_state(self, state: Tensor) -> None:
        self.is_global = bool(state)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.input_dropout, self.training))
        h = fused_dropout(h, self.rate, self.training)
        if not self.is_global:
            return self.classify_local(self._local_sum(h, nodes))
        h, last = self.norm(self._local_sum(h, None)), LastRows(self.global_layers, nodes)
        for layer, rows in zip(self.global_layers, last.by_layer, strict=True):
            mixed = self.mix(layer(h, rows))
            h = fused_dropout(mixed, self.rate, self.training, relu=True, rows=rows)
        return self.classify_global(last.taken_from(h))

    def _local_sum(self, h: Tensor, nodes: Tensor | None) -> Tensor:
        *earlier, last = self.local_layers
        outputs = []
        for layer in earlier:
            h = layer(h)
            outputs.append(take_rows(h, nodes))
        return sum(outputs, start=last(h, nodes))

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        scores = edge_attention_bytes(graph.num_edges, settings["heads"], settings["depth"])
        return 2 * super().memory(graph, settings) + scores


class LocalLayer(nn.Module):
    """(1 - β) LN(gate ⊙ v) + β v, with v = ReLU(GAT(h) + h W) and gate = ReLU(h W_g)."""

    def __init__(self, graph: Graph, width: int, heads: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        adjacency = graph.adjacency(self_loops=True)
        self.attention = GraphAttention(adjacency, width, width, heads, rate=0.0)
        self.own, self.gate = DenseLinear(width, width, bias=False), DenseLinear(width, width)
        self.norm = LayerNorm(width)
        self.beta = nn.Parameter(torch.zeros(width))

    def forward(self, h: Tensor, rows: Tensor | None = None) -> Tensor:
        own = take_rows(h, rows)
        value = add_product(self.attention(h, rows), own, self.own.weight.T)
        value = fused_dropout(value, self.rate, self.training, relu=True, rows=rows)
        return torch.lerp(self.norm(self.gate(own).relu_() * value), value, self.beta.sigmoid())


class GlobalLayer(nn.Module):
    """LN(attention) ⊙ (gate + β), with weights ∝ sigmoid(k_i) · sigmoid(k_j)."""

    same_head: Tensor

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        head_of = torch.arange(width) // (width // heads)
        self.register_buffer("same_head", (head_of[:, None] == head_of).float(), persistent=False)
        self.project, self.norm = DenseLinear(width, 3 * width), LayerNorm(width)
        self.beta = nn.Parameter(torch.zeros(width))

    def forward(self, h: Tensor, rows: Tensor | None = None) -> Tensor:
        to_gate, to_key, to_value = self.project.weight.chunk(3)
        gate_bias, key_bias, value_bias = self.project.bias.chunk(3)
        gate = affine(take_rows(h, rows), to_gate.T, gate_bias + self.beta.sigmoid())
        key, value = affine(h, to_key.T, key_bias).sigmoid_(), affine(h, to_value.T, value_bias)
        # Products over the whole width, masked to each head's block, avoid moving heads about.
        own_key, pooled = take_rows(key, rows), key.T @ value * self.same_head
        totals = affine(own_key, key.sum(0)[:, None] * self.same_head)
        return self.norm(affine(own_key, pooled) / totals) * gate
