"""Basic operations that take sparse and dense matrices alike."""

from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.ops.devices import is_host
from harness.ops.masks import dropout_mask
from harness.ops.matrix import DENSE_SLICES, Matrix, SparseMatrix

AnyMatrix = TypeVar("AnyMatrix", Tensor, SparseMatrix, Matrix)


class Linear(nn.Module):
    """`x @ weight + bias`, initialised like `nn.Linear`, for sparse or dense `x`."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs)) if bias else None
        Linear.reset_parameters(self)

    def reset_parameters(self) -> None:
        bound = len(self.weight) ** -0.5
        for parameter in (self.weight, *([] if self.bias is None else [self.bias])):
            nn.init.uniform_(parameter, -bound, bound)

    def forward(self, x: Matrix) -> Tensor:
        if self.bias is not None and isinstance(x, Tensor) and x.dim() == 2:
            return torch.addmm(self.bias, x, self.weight)
        return self.shift(x @ self.weight)

    def shift(self, product: Tensor) -> Tensor:
        """Add the bias alone, for models that aggregate between the product and the bias."""
        return product if self.bias is None else product + self.bias


def dropout(x: AnyMatrix, rate: float, training: bool) -> AnyMatrix:
    """Inverted dropout. Only the non-zeros of a sparse matrix are drawn for."""
    if not training or rate == 0:
        return x
    if isinstance(x, SparseMatrix):
        return x.with_values(dropout(x.values, rate, training))
    if not is_host(x.device):
        return F.dropout(x, rate)
    return x * dropout_mask(x.shape, rate, x)


def take_rows(x: AnyMatrix, nodes: Tensor | None) -> AnyMatrix:
    """The rows of `nodes`, or all rows for None."""
    if nodes is None:
        return x
    if isinstance(x, SparseMatrix):
        return x.take(nodes)
    if (slices := DENSE_SLICES.get(x)) is not None:
        return slices.get(nodes, partial(x.index_select, 0))
    return x.index_select(0, nodes)


def require_whole_heads(width: int, heads: int) -> None:
    if heads < 1 or width % heads:
        raise ValueError(f"width {width} must be a multiple of heads, which is {heads}")
