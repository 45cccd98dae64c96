"""The transformer's usual position encodings, which serve as controls for HeterPos."""

import torch
from torch import Tensor, nn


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

    def encode(self, tokens: Tensor) -> Tensor:
        return tokens + self.table[:, None]
