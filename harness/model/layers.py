"""Basic operations that take sparse and dense matrices alike."""

from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.ops.dense import add_product, affine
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
        return product(x, self.weight, self.bias)

    def added_to(self, total: Tensor, x: Matrix) -> Tensor:
        """`total + self(x)`, for a map with no bias. It may overwrite `total`."""
        if isinstance(x, Tensor):
            return add_product(total, x, self.weight)
        return total + x @ self.weight

    def shift(self, x: Tensor) -> Tensor:
        """Add the bias alone, for models that aggregate between the product and the bias."""
        return x if self.bias is None else x + self.bias


class DenseLinear(nn.Linear):
    """`nn.Linear`, with the faster product of `harness.ops.dense`."""

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight.T, self.bias)


def product(x: Matrix, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight + bias`, for sparse or dense `x`."""
    if isinstance(x, Tensor):
        return affine(x, weight, bias)
    return x @ weight if bias is None else x @ weight + bias


def is_widening(weight: Tensor) -> bool:
    """Whether it gives no fewer columns than it takes, so that aggregating is cheaper before it."""
    return weight.shape[0] <= weight.shape[1]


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
