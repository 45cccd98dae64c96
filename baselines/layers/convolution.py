"""The layer of GCN, which several transformers use for their local part."""

import torch
from torch import Tensor, nn

from harness.model import Graph, Matrix, take_rows
from harness.model.layers import is_widening, product


class Convolution(nn.Module):
    def __init__(self, graph: Graph, inputs: int, outputs: int) -> None:
        super().__init__()
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        bound = outputs**-0.5  # as in Kipf's PyTorch version, which the published figures used
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, h: Matrix, nodes: Tensor | None = None) -> Tensor:
        adjacency = take_rows(self.adjacency, nodes)
        if isinstance(h, Tensor) and is_widening(self.weight):
            return product(adjacency @ h, self.weight, self.bias)
        return (adjacency @ product(h, self.weight)).add_(self.bias)
