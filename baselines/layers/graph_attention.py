"""The attention layer of GAT."""

import torch
from torch import Tensor, nn

from harness.baselines.layers.additive_attention import additive_attention
from harness.model import Matrix, SparseMatrix, take_rows
from harness.model.layers import product, require_whole_heads
from harness.ops.masks import dropout_mask


class GraphAttention(nn.Module):
    def __init__(
        self, adjacency: SparseMatrix, inputs: int, outputs: int, heads: int, rate: float
    ) -> None:
        super().__init__()
        require_whole_heads(outputs, heads)
        self.adjacency, self.rate = adjacency, rate
        self.weight = _glorot(inputs, outputs)
        self.receiver = _glorot(outputs // heads, heads)
        self.sender = _glorot(outputs // heads, heads)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, h: Matrix, nodes: Tensor | None = None) -> Tensor:
        pattern = take_rows(self.adjacency, nodes).pattern
        values = product(h, self.weight)
        scorers, mask = torch.stack([self.receiver, self.sender]), None
        if self.training and self.rate:
            mask = dropout_mask((len(pattern.columns), self.sender.shape[1]), self.rate, values)
        return additive_attention(pattern, nodes, values, scorers, mask) + self.bias


def _glorot(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))
