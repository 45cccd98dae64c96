"""All-pairs attention within blocks on a CPU, which never stores a score for every pair.

Scores are made for a square of keys and queries at a time, and made again in the backward pass, as
in FlashAttention. A row of the square is a key, so each query has its own lane of a vector.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from harness.ops.kernels import arrays, helper, kernel
from harness.ops.lanes import scalar_exp
from harness.ops.tiles import WIDE_LANES, add_small_product, aligned_zeros

# The distance of a key that holds no node. A head has a bias for it, and for each smaller one.
PADDING = 7
SIDE = 64
LOWEST = -1e30


class BlockAttention(torch.autograd.Function):
    """Gives the attention of scaled queries, and the logarithm of its softmax's denominator.

    The layout is the blocks' members, their distances, each query's slot, and the slots' order.
    """

    @staticmethod
    def forward(context: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        *tensors, layout = inputs
        context.inputs = (layout, *arrays(*tensors))
        context.outputs = _forward(*context.inputs)
        return torch.tensor(context.outputs[0]), torch.tensor(context.outputs[1])

    @staticmethod
    @once_differentiable
    def backward(context: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _backward(*context.inputs, context.outputs, tuple(arrays(*incoming)))
        return *map(torch.from_numpy, gradients), None


@kernel
def _by_head(x: np.ndarray, rows: np.ndarray, heads: int, multiple: int) -> np.ndarray:
    """The `rows` as [heads, squares, SIDE, width], with zeros up to a `multiple` of the width."""
    width, squares = x.shape[1] // heads, -(-len(rows) // SIDE)
    parts = aligned_zeros(heads * squares * SIDE, width + -width % multiple)
    for head in range(heads):
        for row in range(len(rows)):
            source, target = x[rows[row], head * width :], parts[head * squares * SIDE + row]
            for k in range(width):
                target[k] = source[k]
    return parts.reshape(heads, squares, SIDE, parts.shape[1])


@helper
def _add_head(x: np.ndarray, rows: np.ndarray, head: int, width: int, part: np.ndarray) -> None:
    for row in range(len(rows)):
        for k in range(width):
            x[rows[row], head * width + k] += part[row, k]


@kernel
def _in_columns(x: np.ndarray, width: int) -> np.ndarray:
    columns = aligned_zeros(width, SIDE)
    for row in range(SIDE):
        for k in range(width):
            columns[k, row] = x[row, k]
    return columns


@kernel
def _block(layout: Any, block: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The block's nodes, and the rows of its queries in pieces."""
    members, distances, slots, order = layout
    size = distances.shape[2]
    first, last = np.searchsorted(slots[order], np.array([block * size, (block + 1) * size]))
    pieces = [order[start : min(start + SIDE, last)] for start in range(first, last, SIDE)]
    return members[block * size : (block + 1) * size], pieces


@kernel
def _distances_to(layout: Any, block: int, rows: np.ndarray) -> np.ndarray:
    """As [squares, keys, queries]. A block with one row of distances has it for every query."""
    distances, size = layout[1][block], layout[1].shape[2]
    found = np.full((size + -size % SIDE, SIDE), PADDING, np.uint8)
    if len(distances) == 1:
        for key in range(size):
            found[key] = distances[0, key]
    else:
        own = layout[2][rows] % size
        for first in range(0, size, SIDE):
            for query in range(len(rows)):
                source = distances[own[query], first : first + SIDE]
                for key in range(len(source)):
                    found[first + key, query] = source[key]
    return found.reshape(-1, SIDE, SIDE)


@kernel
def _write_scores(scores: Any, keys: Any, queries: Any, distances: Any, bias: Any) -> None:
    flat, found = scores.reshape(-1), distances.reshape(-1)
    if bias[:PADDING].any() or distances[-1, 0] == PADDING:
        for at in range(SIDE * SIDE):
            flat[at] = bias[found[at]]
    else:
        flat.fill(0)
    add_small_product(scores, keys, queries, False)


@kernel
def _forward(layout: Any, query: Any, key: Any, value: Any, bias: Any) -> Any:
    heads, width, scores = len(bias), query.shape[1] // len(bias), aligned_zeros(SIDE, SIDE)
    output, log_totals = np.zeros_like(query), np.empty((len(query), heads), np.float32)
    for block in range(len(layout[1])):
        members, pieces = _block(layout, block)
        keys, values = _by_head(key, members, heads, 1), _by_head(value, members, heads, 1)
        for rows in pieces:
            distances, asking = _distances_to(layout, block, rows), _by_head(query, rows, heads, 1)
            for head in range(heads):
                queries, sums = _in_columns(asking[head, 0], width), aligned_zeros(width, SIDE)
                tops, totals = np.full(SIDE, LOWEST, np.float32), np.zeros(SIDE, np.float32)
                for square in range(len(distances)):
                    _write_scores(
                        scores, keys[head, square], queries, distances[square], bias[head]
                    )
                    _extend_softmax(scores, tops, totals, sums)
                    add_small_product(sums, values[head, square], scores, True)
                _add_head(output, rows, head, width, (sums / totals).T)
                for row in range(len(rows)):
                    log_totals[rows[row], head] = tops[row] + np.log(totals[row])
    return output, log_totals


@kernel
def _extend_softmax(scores: Any, tops: Any, totals: Any, sums: Any) -> None:
    """Turn the scores into weights, and bring what was summed before to the same scale."""
    earlier = tops.copy()
    for key in range(SIDE):
        for query in range(SIDE):
            tops[query] = max(tops[query], scores[key, query])
    for query in range(SIDE):
        earlier[query] = scalar_exp(earlier[query] - tops[query])
        totals[query] *= earlier[query]
    for k in range(len(sums)):
        for query in range(SIDE):
            sums[k, query] *= earlier[query]
    for key in range(SIDE):
        for query in range(SIDE):
            scores[key, query] = weight = scalar_exp(scores[key, query] - tops[query])
            totals[query] += weight


@kernel
def _backward(
    layout: Any, query: Any, key: Any, value: Any, bias: Any, outputs: Any, gradients: Any
) -> tuple[np.ndarray, ...]:
    heads, width = len(bias), query.shape[1] // len(bias)
    weights, changes = aligned_zeros(SIDE, SIDE), aligned_zeros(SIDE, SIDE)
    for_query, for_key, for_value = np.zeros_like(query), np.zeros_like(key), np.zeros_like(value)
    for_bias, has_bias = np.zeros_like(bias), layout[1].shape[1] > 1
    expected = (gradients[0] * outputs[0]).reshape(len(query), heads, width).sum(2) - gradients[1]
    for block in range(len(layout[1])):
        members, pieces = _block(layout, block)
        keys, values = _by_head(key, members, heads, 1), _by_head(value, members, heads, 1)
        for_keys = np.zeros((*keys.shape[:3], width + -width % WIDE_LANES), np.float32)
        for_values = np.zeros_like(for_keys)
        for rows in pieces:
            distances = _distances_to(layout, block, rows)
            asking = _by_head(query, rows, heads, WIDE_LANES)[:, 0]
            incoming = _by_head(gradients[0], rows, heads, WIDE_LANES)[:, 0]
            log_totals = _by_head(outputs[1], rows, heads, 1)
            usual = _by_head(expected, rows, heads, 1)
            for head in range(heads):
                own, heard = asking[head].copy(), incoming[head].copy()
                queries, heard_columns = _in_columns(own, width), _in_columns(heard, width)
                for_queries = aligned_zeros(width, SIDE)
                for square in range(len(distances)):
                    _write_scores(
                        weights, keys[head, square], queries, distances[square], bias[head]
                    )
                    changes.fill(0)
                    add_small_product(changes, values[head, square], heard_columns, False)
                    _through_softmax(
                        weights, changes, log_totals[head].ravel(), usual[head].ravel()
                    )
                    if has_bias:
                        _add_by_distance(for_bias[head], changes, distances[square])
                    add_small_product(for_queries, keys[head, square], changes, True)
                    add_small_product(for_keys[head, square], changes, own, False)
                    add_small_product(for_values[head, square], weights, heard, False)
                _add_head(for_query, rows, head, width, for_queries.T)
        for head in range(heads):
            _add_head(for_key, members, head, width, for_keys[head].reshape(-1, for_keys.shape[3]))
            _add_head(
                for_value, members, head, width, for_values[head].reshape(-1, for_keys.shape[3])
            )
    return for_query, for_key, for_value, for_bias


@kernel
def _through_softmax(scores: Any, changes: Any, log_totals: Any, expected: Any) -> None:
    """Turn the scores into weights, and the weights' gradient into that of the scores."""
    for key in range(SIDE):
        for query in range(SIDE):
            scores[key, query] = weight = scalar_exp(scores[key, query] - log_totals[query])
            changes[key, query] = weight * (changes[key, query] - expected[query])


@kernel
def _add_by_distance(sums: Any, changes: Any, distances: Any) -> None:
    flat, found = changes.reshape(-1), distances.reshape(-1)
    for distance in range(PADDING):
        own = np.float32(0)
        for at in range(SIDE * SIDE):
            own += flat[at] * np.float32(found[at] == np.uint8(distance))
        sums[distance] += own
