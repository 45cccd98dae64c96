"""GAT's attention along edges: scores, softmax, dropout and sum, with nothing stored for an edge.

Heads alternate along the columns, so that each has its own lanes of a vector. With fewer than eight
heads, a head takes several lanes, which hold the same weight and each a share of its columns.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from harness.model import take_rows
from harness.ops.edges import aggregate, edge_softmax, edge_sums
from harness.ops.kernels import arrays, has_kernels, inner_helper, kernel
from harness.ops.lanes import (
    LANES,
    add_to,
    exp,
    if_positive,
    larger,
    load,
    load_repeated,
    splat,
    store,
)
from harness.ops.pattern import Pattern

SLOPE = 0.2
NO_MASK = torch.empty(0, 1)


def additive_attention(
    pattern: Pattern, nodes: Tensor | None, values: Tensor, scorers: Tensor, mask: Tensor | None
) -> Tensor:
    """Σ_j mask_ij softmax_j(LeakyReLU(a · v_i + b · v_j)) v_j for each head and each i in `nodes`.

    `pattern` holds the rows of `nodes`. `values` is [nodes, d · heads], `scorers` stacks a and b as
    [2, d, heads], and `mask` is [edges, heads].
    """
    heads = scorers.shape[2]
    if has_kernels(values) and LANES % heads == 0:
        rows = np.arange(len(values)) if nodes is None else nodes.numpy() % len(values)
        return _Attention.apply(values, scorers, NO_MASK if mask is None else mask, pattern, rows)
    values = values.unflatten(1, (-1, heads))
    receiving, sending = (values * scorers[:, None]).sum(2)
    scores = F.leaky_relu(edge_sums(pattern, take_rows(receiving, nodes), sending), SLOPE)
    weights = edge_softmax(pattern, scores)
    weights = weights if mask is None else weights * mask.T
    return aggregate(pattern, weights, values.mT).mT.flatten(1)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        values, scorers, mask, pattern, rows = inputs
        edges = (*arrays(pattern.offsets, pattern.columns, mask), rows.astype(np.int64))
        context.fixed = (edges, scorers.shape[2])
        output, context.kept = _forward(*context.fixed, *_padded(values, scorers.flatten(1)))
        return torch.from_numpy(output[:, : values.shape[1]])

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _backward(*context.fixed, context.kept, *_padded(gradient))
        for_values, for_scorers = (torch.from_numpy(x[:, : gradient.shape[1]]) for x in gradients)
        return for_values, for_scorers.reshape(2, -1, context.fixed[1]), None, None, None


def _padded(*tensors: Tensor) -> list[np.ndarray]:
    missing = -tensors[0].shape[1] % LANES
    return arrays(*(F.pad(x, (0, missing)) if missing else x for x in tensors))


@inner_helper
def _pool_heads(x: np.ndarray, heads: int) -> None:
    """Give each lane the sum over all lanes of its head."""
    for start in range(0, x.size, LANES):
        pooled = splat(0)
        for first in range(start, start + LANES, heads):
            pooled += load_repeated(x, first, heads)
        store(x, start, pooled)


@inner_helper
def _dot(x: np.ndarray, row: int, y: np.ndarray, other: int) -> Any:
    width, result = x.shape[1], splat(0)
    for k in range(0, width, LANES):
        result += load(x, row * width + k) * load(y, other * width + k)
    return result


@inner_helper
def _add_scaled(x: np.ndarray, row: int, scale: Any, y: np.ndarray, other: int) -> None:
    width = x.shape[1]
    for k in range(0, width, LANES):
        add_to(x, row * width + k, scale * load(y, other * width + k))


@inner_helper
def _kept(mask: np.ndarray, edge: int, heads: int) -> Any:
    return load_repeated(mask, edge * heads, heads) if len(mask) else splat(1)


@kernel
def _forward(edges: Any, heads: int, values: Any, scorers: Any) -> Any:
    offsets, columns, mask, rows = edges
    scores = np.empty((len(values), 2, LANES), np.float32)
    for node in range(len(values)):
        for side in range(2):
            store(scores, (2 * node + side) * LANES, _dot(values, node, scorers, side))
    if heads < LANES:
        _pool_heads(scores, heads)
    output = np.zeros((len(rows), values.shape[1]), np.float32)
    softmax = np.empty((len(rows), 2, LANES), np.float32)  # each row's top score and 1 / its sum
    for row in range(len(rows)):
        own, top, sums = load(scores, 2 * rows[row] * LANES), splat(-np.inf), splat(0)
        for edge in range(offsets[row], offsets[row + 1]):
            top = larger(top, own + load(scores, (2 * columns[edge] + 1) * LANES))
        top = larger(top, SLOPE * top)
        for edge in range(offsets[row], offsets[row + 1]):
            score = own + load(scores, (2 * columns[edge] + 1) * LANES)
            weight = exp(larger(score, SLOPE * score) - top)
            sums += weight
            _add_scaled(output, row, weight * _kept(mask, edge, heads), values, columns[edge])
        scale = 1 / larger(splat(1), sums)  # the top score adds 1, so only an empty row is raised
        for k in range(row * output.shape[1], (row + 1) * output.shape[1], LANES):
            store(output, k, scale * load(output, k))
        store(softmax, 2 * row * LANES, top)
        store(softmax, (2 * row + 1) * LANES, scale)
    return output, (values, scorers, scores, softmax, output)


@kernel
def _backward(edges: Any, heads: int, kept: Any, gradient: Any) -> Any:
    offsets, columns, mask, rows = edges
    values, scorers, scores, softmax, output = kept
    for_values, for_scores = np.zeros_like(values), np.zeros_like(scores)
    for row in range(len(rows)):
        own, for_own = load(scores, 2 * rows[row] * LANES), splat(0)
        top, scale = load(softmax, 2 * row * LANES), load(softmax, (2 * row + 1) * LANES)
        expected = _dot(gradient, row, output, row)
        for edge in range(offsets[row], offsets[row + 1]):
            sender, factor = columns[edge], _kept(mask, edge, heads)
            score = own + load(scores, (2 * sender + 1) * LANES)
            weight = scale * exp(larger(score, SLOPE * score) - top)
            change = weight * (factor * _dot(gradient, row, values, sender) - expected)
            change = if_positive(score, change, SLOPE * change)
            for_own += change
            add_to(for_scores, (2 * sender + 1) * LANES, change)
            _add_scaled(for_values, sender, factor * weight, gradient, row)
        add_to(for_scores, 2 * rows[row] * LANES, for_own)
    if heads < LANES:
        _pool_heads(for_scores, heads)
    for_scorers = np.zeros_like(scorers)
    for node in range(len(values)):
        for side in range(2):
            change = load(for_scores, (2 * node + side) * LANES)
            _add_scaled(for_values, node, change, scorers, side)
            _add_scaled(for_scorers, side, change, values, node)
    return for_values, for_scorers
