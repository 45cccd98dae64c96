"""Dot-product attention along the edges of a sparse pattern.

Each loop keeps four sums going at once, since one alone would wait for its own last addition.
Edge values have the shape [heads, edges].
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from harness.ops.edges import aggregate, edge_products, edge_softmax
from harness.ops.kernels import arrays, has_kernels, inner_helper, kernel
from harness.ops.lanes import LANES, add_to, load, splat, store, total
from harness.ops.pattern import Pattern

# Both GT and Exphormer clamp their scores before the softmax, so its exp cannot overflow.
LARGEST_SCORE = 5
STRIP = 4 * LANES


def edge_attention(
    pattern: Pattern, heads: int, query: Tensor, key: Tensor, value: Tensor
) -> Tensor:
    """A node without any edge gets zeros."""
    width = query.shape[1] // heads
    query = query * width**-0.5
    if has_kernels(query) and width % LANES == 0 and query.shape[1] % STRIP == 0:
        return _Attention.apply(query, key, value, pattern, heads)
    query, key, value = (x.unflatten(1, (heads, -1)) for x in (query, key, value))
    scores = edge_products(pattern, query, key).clamp(-LARGEST_SCORE, LARGEST_SCORE)
    return aggregate(pattern, edge_softmax(pattern, scores), value).flatten(1)


def edge_attention_bytes(edges: float, heads: int, depth: int) -> float:
    return 40.0 * edges * heads * depth


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        *tensors, pattern, heads = inputs
        context.edges = (*arrays(pattern.offsets, pattern.columns), heads)
        query, key, value = arrays(*tensors)
        scores = _products(context.edges, query, key)
        weights = torch.from_numpy(scores).clamp(-LARGEST_SCORE, LARGEST_SCORE).exp_().numpy()
        _normalise(context.edges[0], weights)
        context.kept = (query, key, value, scores, weights)
        return torch.from_numpy(_gather(context.edges, weights, value))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        edges, (query, key, value, scores, weights) = context.edges, context.kept
        (for_output,) = arrays(gradient)
        changes = _products(edges, for_output, value)
        _through_softmax(edges[0], scores, weights, changes)
        gradients = (
            _gather(edges, changes, key),
            _scatter(edges, changes, query, len(key)),
            _scatter(edges, weights, for_output, len(value)),
        )
        return *map(torch.from_numpy, gradients), None, None


@inner_helper
def _edges_of(offsets: Any, row: int, step: int = 1) -> range:
    # Numba tests every signed index for a negative value.
    return range(np.uintp(offsets[row]), np.uintp(offsets[row + 1]), np.uintp(step))


@inner_helper
def _heads_of(strip: int, width: int) -> Any:
    """The head of each of the four vectors in the strip that starts at this column."""
    a, b, c, d = strip, strip + LANES, strip + 2 * LANES, strip + 3 * LANES
    return np.uintp(a // width), np.uintp(b // width), np.uintp(c // width), np.uintp(d // width)


@kernel
def _products(edges: Any, receiving: Any, sending: Any) -> Any:
    """Each head's dot product along each edge. A row's last edge fills up its last four."""
    offsets, columns, heads = edges
    size, one = receiving.shape[1], np.uintp(1)
    width, products = size // heads, np.empty((heads, len(columns)), np.float32)
    for row in range(len(receiving)):
        last = np.uintp(offsets[row + 1] - 1)
        for first in _edges_of(offsets, row, 4):
            second = min(first + one, last)
            third = min(second + one, last)
            fourth = min(third + one, last)
            at = columns[first], columns[second], columns[third], columns[fourth]
            for head in range(heads):
                a = b = c = d = splat(0)
                for k in range(head * width, (head + 1) * width, LANES):
                    own = load(receiving, row * size + k)
                    a += own * load(sending, at[0] * size + k)
                    b += own * load(sending, at[1] * size + k)
                    c += own * load(sending, at[2] * size + k)
                    d += own * load(sending, at[3] * size + k)
                products[head, first], products[head, second] = total(a), total(b)
                products[head, third], products[head, fourth] = total(c), total(d)
    return products


@kernel
def _normalise(offsets: Any, weights: Any) -> None:
    for head in weights:
        for row in range(len(offsets) - 1):
            whole = np.float32(0)
            for edge in _edges_of(offsets, row):
                whole += head[edge]
            share = np.float32(1) / whole
            for edge in _edges_of(offsets, row):
                head[edge] *= share


@kernel
def _through_softmax(offsets: Any, scores: Any, weights: Any, changes: Any) -> None:
    """Turn `changes` from the gradient for the weights into that for the scores."""
    for head in range(len(scores)):
        score, weight, change = scores[head], weights[head], changes[head]
        for row in range(len(offsets) - 1):
            expected = np.float32(0)
            for edge in _edges_of(offsets, row):
                expected += weight[edge] * change[edge]
            for edge in _edges_of(offsets, row):
                unclamped = np.float32(abs(score[edge]) <= LARGEST_SCORE)
                change[edge] = unclamped * weight[edge] * (change[edge] - expected)


@kernel
def _gather(edges: Any, weights: Any, sending: Any) -> Any:
    """Each receiver's weighted sum over its senders."""
    offsets, columns, heads = edges
    size = sending.shape[1]
    sums = np.empty((len(offsets) - 1, size), np.float32)
    for strip in range(0, size, STRIP):
        head = _heads_of(strip, size // heads)
        for row in range(len(sums)):
            a = b = c = d = splat(0)
            for edge in _edges_of(offsets, row):
                at = columns[edge] * size + strip
                a += weights[head[0], edge] * load(sending, at)
                b += weights[head[1], edge] * load(sending, at + LANES)
                c += weights[head[2], edge] * load(sending, at + 2 * LANES)
                d += weights[head[3], edge] * load(sending, at + 3 * LANES)
            for index, vector in enumerate((a, b, c, d)):
                store(sums, row * size + strip + index * LANES, vector)
    return sums


@kernel
def _scatter(edges: Any, weights: Any, receiving: Any, senders: int) -> Any:
    """Each sender's weighted sum over its receivers."""
    offsets, columns, heads = edges
    size = receiving.shape[1]
    sums = np.zeros((senders, size), np.float32)
    for strip in range(0, size, STRIP):
        head = _heads_of(strip, size // heads)
        for row in range(len(receiving)):
            at = row * size + strip
            a, b = load(receiving, at), load(receiving, at + LANES)
            c, d = load(receiving, at + 2 * LANES), load(receiving, at + 3 * LANES)
            for edge in _edges_of(offsets, row):
                at = columns[edge] * size + strip
                add_to(sums, at, weights[head[0], edge] * a)
                add_to(sums, at + LANES, weights[head[1], edge] * b)
                add_to(sums, at + 2 * LANES, weights[head[2], edge] * c)
                add_to(sums, at + 3 * LANES, weights[head[3], edge] * d)
    return sums
