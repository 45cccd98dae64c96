"""Attention along edges, without a feature vector per edge.

Edge values have the shape [heads, edges], in the pattern's order. Node values have the shape
[nodes, heads, width]. A row of the pattern is a receiving node, and a column a sending one.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.ops.matrix import Pattern, SampledProduct, SparseMatrix


def edge_sums(pattern: Pattern, at_rows: Tensor, at_columns: Tensor) -> Tensor:
    """`at_rows[i] + at_columns[j]` for each edge (i, j), from two [nodes, heads] tensors."""
    return _gather(at_rows.T, pattern.rows) + _gather(at_columns.T, pattern.columns)


def edge_products(pattern: Pattern, queries: Tensor, keys: Tensor) -> Tensor:
    """`queries[i] · keys[j]` for each edge (i, j) and head."""
    pairs = zip(_by_head(queries), _by_head(keys), strict=True)
    return torch.stack([SampledProduct.apply(query, key, pattern) for query, key in pairs])


def edge_softmax(pattern: Pattern, scores: Tensor) -> Tensor:
    """Normalise scores over the edges that reach each node."""
    return _Softmax.apply(scores, pattern)


def aggregate(pattern: Pattern, weights: Tensor, values: Tensor) -> Tensor:
    """Each node's weighted sum of its senders' values, head by head."""
    pairs = zip(weights.contiguous(), _by_head(values), strict=True)
    return torch.stack([SparseMatrix(pattern, weight) @ value for weight, value in pairs], dim=1)


def _by_head(x: Tensor) -> tuple[Tensor, ...]:
    return x.transpose(0, 1).contiguous().unbind()


def _gather(x: Tensor, index: Tensor) -> Tensor:
    return x.contiguous().gather(1, index.long().expand(len(x), -1))


def _row_sums(pattern: Pattern, values: Tensor) -> Tensor:
    index = pattern.rows.long().expand_as(values)
    return values.new_zeros(len(values), pattern.shape[0]).scatter_add_(1, index, values)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, pattern: Pattern) -> Tensor:
        # exp cannot overflow or vanish for small scores, which saves finding each row's maximum.
        if scores.numel() and max(abs(bound) for bound in scores.aminmax()) > 50:
            positions = torch.arange(scores.shape[1], dtype=torch.int32, device=scores.device)
            largest = F.embedding_bag(
                positions, scores.T.contiguous(), pattern.offsets[:-1], mode="max"
            )
            scores = scores - _gather(largest.T, pattern.rows)
        weights = scores.exp()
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
