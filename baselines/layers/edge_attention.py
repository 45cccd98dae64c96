"""Dot-product attention along the edges of a sparse pattern.

Each loop keeps four sums going at once, since one alone would wait for its own last addition.
Edge values have the shape [heads, edges].
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from harness.ops.edges import aggregate, edge_products, edge_softmax
from harness.ops.kernels import arrays, has_kernels, inner_helper, kernel
from harness.ops.lanes import LANES, add_to, dot, load, scalar_exp, splat, store, store_totals
from harness.ops.pattern import Pattern

# Both GT and Exphormer clamp their scores before the softmax, so its exp cannot overflow.
LARGEST_SCORE = 5
STRIP = 4 * LANES


def edge_attention(
    pattern: Pattern,
    heads: int,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    value_pattern: Pattern | None = None,
) -> Tensor:
    """The scores are query · key, unscaled. A node without any edge gets zeros.

    `value_pattern` holds the same edges, for values that are numbered unlike the keys.
    """
    value_pattern = value_pattern or pattern
    # The kernel needs each head to fill whole vectors, and all heads whole strips.
    width = query.shape[1] // heads
    missing = -width % math.lcm(LANES, STRIP // math.gcd(STRIP, heads))
    if has_kernels(query) and not missing:
        return _Attention.apply(query, key, value, pattern, value_pattern, heads)
    query, key, value = (x.unflatten(1, (heads, -1)) for x in (query, key, value))
    if has_kernels(query):  # zeros change no score
        filled = (F.pad(x, (0, missing)).flatten(1) for x in (query, key, value))
        attended = _Attention.apply(*filled, pattern, value_pattern, heads)
        return attended.unflatten(1, (heads, -1))[..., :width].flatten(1)
    scores = edge_products(pattern, query, key).clamp(-LARGEST_SCORE, LARGEST_SCORE)
    return aggregate(value_pattern, edge_softmax(pattern, scores), value).flatten(1)


def attention_maps(project: nn.Linear, heads: int) -> tuple[Tensor, Tensor, Tensor]:
    """The weights for queries, keys and values. Scaling these costs less than scaling a query."""
    query, key, value = project.weight.chunk(3)
    return query * (len(query) // heads) ** -0.5, key, value


def edge_attention_bytes(edges: float, heads: int, depth: int) -> float:
    return 40.0 * edges * heads * depth


class _Attention(torch.autograd.Function):
    """The weights stay unnormalised. Each node's output, or its gradient, is divided instead."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        *tensors, pattern, value_pattern, heads = inputs
        query, key, value = arrays(*tensors)
        to_keys = (*arrays(pattern.offsets, pattern.columns), heads)
        to_values = (*arrays(value_pattern.offsets, value_pattern.columns), heads)
        scores = _products(to_keys, query, key)
        weights = _clamped_exp(scores)
        means, shares = _gather(to_values, weights, value, True)
        output = torch.from_numpy(means)
        context.save_for_backward(output)
        context.edges = (to_keys, to_values, pattern.rows.numpy())
        context.kept = (query, key, value, scores, weights, shares)
        return output

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        to_keys, to_values, rows = context.edges
        query, key, value, scores, weights, shares = context.kept
        for_sums, expected = _through_division(*arrays(gradient, *context.saved_tensors), shares)
        changes = _products(to_values, for_sums, value)
        _through_exp(rows, scores, weights, expected, changes)
        gradients = (
            _gather(to_keys, changes, key, False)[0],
            _scatter(to_keys, changes, query, len(key)),
            _scatter(to_values, weights, for_sums, len(value)),
        )
        return *map(torch.from_numpy, gradients), None, None, None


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
    """Each head's dot product along each edge, four edges at a time.

    A row's last four may overshoot. The next row overwrites that, and the last has spare room.
    """
    offsets, columns, heads = edges
    size, one = receiving.shape[1], np.uintp(1)
    width, products = size // heads, np.empty((heads, len(columns) + 3), np.float32)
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
                store_totals(products, head * products.shape[1] + np.intp(first), (a, b, c, d))
    return products


@kernel
def _clamped_exp(scores: np.ndarray) -> np.ndarray:
    flat, largest = scores.reshape(-1), np.float32(LARGEST_SCORE)
    weights = np.empty_like(flat)
    for at in range(len(flat)):
        weights[at] = scalar_exp(max(min(flat[at], largest), -largest))
    return weights.reshape(scores.shape)


@kernel
def _gather(edges: Any, weights: Any, sending: Any, as_mean: bool) -> Any:
    """Each receiver's weighted sum or mean over its senders, and what a mean was scaled by."""
    offsets, columns, heads = edges
    size = sending.shape[1]
    sums = np.empty((len(offsets) - 1, size), np.float32)
    shares = np.empty((len(sums), heads), np.float32)
    for strip in range(0, size, STRIP):
        head = _heads_of(strip, size // heads)
        for row in range(len(sums)):
            a = b = c = d = splat(0)
            in_a = in_b = in_c = in_d = np.float32(0)
            for edge in _edges_of(offsets, row):
                at = columns[edge] * size + strip
                a += weights[head[0], edge] * load(sending, at)
                b += weights[head[1], edge] * load(sending, at + LANES)
                c += weights[head[2], edge] * load(sending, at + 2 * LANES)
                d += weights[head[3], edge] * load(sending, at + 3 * LANES)
                in_a, in_b = in_a + weights[head[0], edge], in_b + weights[head[1], edge]
                in_c, in_d = in_c + weights[head[2], edge], in_d + weights[head[3], edge]
            for index, (vector, whole) in enumerate(((a, in_a), (b, in_b), (c, in_c), (d, in_d))):
                share = np.float32(1) / whole if as_mean and whole != 0 else np.float32(1)
                shares[row, head[index]] = share
                store(sums, row * size + strip + index * LANES, share * vector)
    return sums, shares


@kernel
def _through_division(gradient: Any, output: Any, shares: Any) -> Any:
    """The gradient for the weighted sums, and its product with the output in each head."""
    heads = shares.shape[1]
    width = gradient.shape[1] // heads
    for_sums, expected = np.empty_like(gradient), np.empty((heads, len(gradient)), np.float32)
    for row in range(len(gradient)):
        for head in range(heads):
            start = (row * heads + head) * width
            for at in range(start, start + width, LANES):
                store(for_sums, at, shares[row, head] * load(gradient, at))
            expected[head, row] = dot(for_sums, start, output, start, width)
    return for_sums, expected


@kernel
def _through_exp(rows: Any, scores: Any, weights: Any, expected: Any, changes: Any) -> None:
    """Turn `changes` from each edge's gradient · value into the gradient for its score."""
    for head in range(len(scores)):
        score, weight, change, usual = scores[head], weights[head], changes[head], expected[head]
        for edge in range(len(rows)):
            unclamped = np.float32(abs(score[edge]) <= LARGEST_SCORE)
            change[edge] = unclamped * weight[edge] * (change[edge] - usual[np.uintp(rows[edge])])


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
