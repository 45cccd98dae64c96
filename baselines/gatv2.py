"""GATv2: graph attention whose ranking of neighbours depends on the node (Brody et al. 2022)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines import gat
from harness.baselines.layers.dynamic_scores import dynamic_scores
from harness.model import Graph, Linear, Matrix, SparseMatrix, dropout, take_rows
from harness.model.layers import require_whole_heads
from harness.ops.devices import is_host
from harness.ops.edges import aggregate, edge_softmax


class GATv2(gat.GAT):
    """h_i' = Σ_j softmax_j(a · LeakyReLU(U h_i + W h_j)) W h_j, with the settings of `gat`."""

    revision = 1

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        heads = 1 if last else self.heads
        adjacency = self.graph.adjacency(self_loops=True)
        return DynamicAttention(adjacency, inputs, outputs, heads, self.attention_dropout)

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        by_edge = 16.0 * graph.num_edges * settings["width"] * settings["depth"]
        return super().memory(graph, settings) + (0 if is_host(graph.device) else by_edge)


class DynamicAttention(nn.Module):
    def __init__(
        self, adjacency: SparseMatrix, inputs: int, outputs: int, heads: int, rate: float
    ) -> None:
        super().__init__()
        require_whole_heads(outputs, heads)
        self.adjacency, self.rate = adjacency, rate
        self.receiver, self.sender = Linear(inputs, outputs), Linear(inputs, outputs)
        self.scorer = nn.Parameter(torch.empty(heads, outputs // heads))
        self.bias = nn.Parameter(torch.zeros(outputs))
        for weight in (self.receiver.weight, self.sender.weight, self.scorer):
            nn.init.xavier_uniform_(weight)

    def forward(self, h: Matrix, nodes: Tensor | None = None) -> Tensor:
        pattern = take_rows(self.adjacency, nodes).pattern
        receiving = self.receiver(take_rows(h, nodes)).unflatten(1, self.scorer.shape)
        sending = self.sender(h).unflatten(1, self.scorer.shape)
        shares = edge_softmax(pattern, dynamic_scores(pattern, receiving, sending, self.scorer))
        attended = aggregate(pattern, dropout(shares, self.rate, self.training), sending)
        return attended.flatten(1) + self.bias
