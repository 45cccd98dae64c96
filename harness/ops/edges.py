"""Attention along edges, without a feature vector per edge.

Edge values have the shape [heads, edges], in the pattern's order. Node values have the shape
[nodes, heads, width]. A row of the pattern is a receiving node, and a column a sending one.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from harness.ops.devices import is_host
from harness.ops.matrix import SampledProduct, SparseMatrix
from harness.ops.pattern import Pattern

# Up to here exp can neither overflow nor vanish.
SMALL_SCORE = 50


def edge_sums(pattern: Pattern, at_rows: Tensor, at_columns: Tensor) -> Tensor:
    """`at_rows[i] + at_columns[j]` for each edge (i, j), from two [nodes, heads] tensors."""
    if not is_host(pattern.device):
        return _EdgeSums.apply(at_rows, at_columns, pattern)
    return _gather(at_rows.T, pattern.rows) + _gather(at_columns.T, pattern.columns)


def edge_products(pattern: Pattern, queries: Tensor, keys: Tensor) -> Tensor:
    """`queries[i] · keys[j]` for each edge (i, j) and head."""
    heads, queries, keys = queries.shape[1], _by_head(queries), _by_head(keys)
    if not is_host(pattern.device):
        together = queries.flatten(0, 1), keys.flatten(0, 1), pattern.repeated(heads)
        return SampledProduct.apply(*together).view(heads, len(pattern.columns))
    pairs = zip(queries, keys, strict=True)
    return torch.stack([SampledProduct.apply(query, key, pattern) for query, key in pairs])


def edge_softmax(pattern: Pattern, scores: Tensor) -> Tensor:
    """Normalise scores over the edges that reach each node."""
    return _Softmax.apply(scores, pattern)


def aggregate(pattern: Pattern, weights: Tensor, values: Tensor) -> Tensor:
    """Each node's weighted sum of its senders' values, head by head."""
    weights, values = weights.contiguous(), _by_head(values)
    if not is_host(pattern.device):
        together = SparseMatrix(pattern.repeated(len(values)), weights.flatten())
        return (together @ values.flatten(0, 1)).unflatten(0, (len(values), -1)).transpose(0, 1)
    pairs = zip(weights, values, strict=True)
    return torch.stack([SparseMatrix(pattern, weight) @ value for weight, value in pairs], dim=1)


def _by_head(x: Tensor) -> Tensor:
    return x.transpose(0, 1).contiguous()


def _gather(x: Tensor, index: Tensor) -> Tensor:
    if not is_host(x.device):
        return x.index_select(1, index)
    return x.contiguous().gather(1, index.long().expand(len(x), -1))


def _row_sums(pattern: Pattern, values: Tensor) -> Tensor:
    if not is_host(pattern.device):
        return pattern.row_tree.reduce(values.T.contiguous()).T
    index = pattern.rows.long().expand_as(values)
    return values.new_zeros(len(values), pattern.shape[0]).scatter_add_(1, index, values)


def _safe_for_exp(pattern: Pattern, scores: Tensor) -> Tensor:
    """The scores less their row's largest. A CPU first looks whether that is needed."""
    if not is_host(pattern.device):
        largest = pattern.row_tree.reduce(scores.T.contiguous(), mode="max")
    elif scores.numel() and max(abs(bound) for bound in scores.aminmax()) > SMALL_SCORE:
        positions = torch.arange(scores.shape[1], dtype=torch.int32)
        largest = F.embedding_bag(
            positions, scores.T.contiguous(), pattern.offsets[:-1], mode="max"
        )
    else:
        return scores
    return scores - _gather(largest.T, pattern.rows)


class _EdgeSums(torch.autograd.Function):
    """On a card, torch's own gradient of a gather would sort the edges at every step."""

    @staticmethod
    def forward(context: Any, at_rows: Tensor, at_columns: Tensor, pattern: Pattern) -> Tensor:
        context.pattern = pattern
        return _gather(at_rows.T, pattern.rows) + _gather(at_columns.T, pattern.columns)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        by_edge = gradient.T.contiguous()
        transpose, positions = context.pattern.transposed
        for_rows = context.pattern.row_tree.reduce(by_edge)
        return for_rows, transpose.row_tree.reduce(by_edge, positions), None


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, pattern: Pattern) -> Tensor:
        weights = _safe_for_exp(pattern, scores).exp()
        weights /= _gather(_row_sums(pattern, weights), pattern.rows)
        context.pattern = pattern
        context.save_for_backward(weights)
        return weights

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        pattern, (weights,) = context.pattern, context.saved_tensors
        weighted = gradient * weights
        totals = _gather(_row_sums(pattern, weighted), pattern.rows)
        return weighted.addcmul_(weights, totals, value=-1), None
