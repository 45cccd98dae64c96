"""The usual position encodings, which the ablation sets against HeterPos."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors, return_probabilities

STRUCTURE_WIDTH = 16


class HopEmbedding(nn.Module):
    """Adds a vector for each hop: a learned one, or the transformer's fixed sinusoids."""

    def __init__(self, width: int, hops: int, learned: bool) -> None:
        super().__init__()
        if learned:
            table = 0.02 * torch.randn(hops + 1, width)
        else:
            column = torch.arange(width)
            angles = torch.arange(hops + 1)[:, None] * 10000 ** (-(column - column % 2) / width)
            table = torch.where(column % 2 == 0, angles.sin(), angles.cos())
        self.table = nn.Parameter(table, requires_grad=learned)

    def reset_parameters(self) -> None:
        if self.table.requires_grad:
            nn.init.normal_(self.table, std=0.02)

    def encode(self, tokens: Tensor) -> Tensor:
        return tokens + self.table[:, None]


class StructureEmbedding(nn.Module):
    """A linear map of each node's Laplacian or random-walk encoding, added before aggregation."""

    def __init__(self, width: int, laplacian: bool) -> None:
        super().__init__()
        self.source = laplacian_eigenvectors if laplacian else return_probabilities
        self.project = nn.Linear(STRUCTURE_WIDTH, width, bias=False)

    def forward(self, graph: Graph) -> Tensor:
        # Unit-length eigenvectors shrink with the graph's size; unit rows are comparable to
        # the features on any graph.
        encoding = self.source(graph, STRUCTURE_WIDTH).to(self.project.weight.dtype)
        return self.project(F.normalize(encoding, dim=1))
