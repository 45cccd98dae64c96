"""All-pairs attention within blocks, with a learned bias for each distance.

On a CPU, scores are made a cache-sized piece at a time and made again in the backward pass, so only
the uint8 distances ever have one entry for every pair.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from harness.baselines.layers.blocks import Blocks
from harness.model import SparseMatrix, take_rows
from harness.ops.edges import SMALL_SCORE, aggregate, edge_products, edge_sums
from harness.ops.kernels import arrays, has_kernels, helper, kernel
from harness.ops.lanes import (
    LANES,
    add_to,
    exp,
    if_equal,
    larger,
    largest,
    load,
    look_up,
    splat,
    store,
    total,
)

# The distance of a column that holds no node. A head's biases and this one fill a vector.
PADDING = LANES - 1
SCORES_AT_ONCE = 2**16
FEWEST_ROWS = 64


def padded(distances: Tensor, blocks: Blocks) -> Tensor:
    """Prepare uint8 distances of the shape [blocks, size, size] for `biased_attention`."""
    distances = distances.masked_fill_(~blocks.real_slots()[:, None], PADDING)
    return F.pad(distances, (0, -blocks.size % LANES), value=PADDING)


def biased_attention(
    blocks: Blocks,
    distances: Tensor,
    bias: Tensor,
    nodes: Tensor | None,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    across: SparseMatrix | None = None,
) -> Tensor:
    """The rows of `nodes` in softmax(Q Kᵀ / sqrt(d) + bias[head, distance]) V.

    Queries, keys and values are [nodes, heads · d], and `bias` is [heads, PADDING]. A node attends
    to its block, and along the edges `across` blocks, which have the distance 1.
    """
    attended, log_totals = _within_blocks(blocks, distances, bias, nodes, query, key, value)
    if across is None:
        return attended
    pattern, heads = take_rows(across, nodes).pattern, len(bias)
    query, key, value, attended = (
        x.unflatten(1, (heads, -1)) for x in (take_rows(query, nodes), key, value, attended)
    )
    # Each edge's weight is measured against that of the whole block, which then counts as 1.
    scores = edge_products(pattern, query * query.shape[2] ** -0.5, key)
    scores = scores + edge_sums(pattern, bias[:, 1] - log_totals, key.new_zeros(len(key), heads))
    weights = scores.clamp(max=SMALL_SCORE).exp()
    totals = 1 + aggregate(pattern, weights, value.new_ones(len(value), heads, 1))
    return ((attended + aggregate(pattern, weights, value)) / totals).flatten(1)


def plain_attention(blocks: Blocks, heads: int, nodes: Tensor | None, *inputs: Tensor) -> Tensor:
    """The rows of `nodes` in softmax(Q Kᵀ / sqrt(d)) V, within each block."""
    zeros = torch.zeros(blocks.count, 1, blocks.size, dtype=torch.uint8, device=inputs[0].device)
    no_bias = inputs[0].new_zeros(heads, PADDING)
    return _within_blocks(blocks, padded(zeros, blocks), no_bias, nodes, *inputs)[0]


def _within_blocks(
    blocks: Blocks, distances: Tensor, bias: Tensor, nodes: Tensor | None, *inputs: Tensor
) -> tuple[Tensor, Tensor]:
    """The attention, and the logarithm of its softmax's denominator, as [nodes, heads].

    One row of distances may stand for all those of its block.
    """
    query, key, value = inputs
    if has_kernels(query):
        bias = F.pad(bias, (0, 1), value=-torch.inf)
        (slots,) = arrays(take_rows(blocks.slots, nodes))
        layout = (*arrays(blocks.members, distances), slots, np.argsort(slots))
        return _Attention.apply(take_rows(query, nodes), key, value, bias, layout)
    distances = distances[..., : blocks.size]
    if blocks.count == 1 and nodes is not None:  # skip the queries that nobody reads
        distances = distances[:, nodes] if distances.shape[1] > 1 else distances
        query, nodes = query[nodes], None
    query, key, value = (blocks.split(x, len(bias)) for x in (query, key, value))
    scores = query * query.shape[-1] ** -0.5 @ key.mT + _biases(bias, distances)
    attended, log_totals = scores.softmax(-1) @ value, scores.logsumexp(-1, keepdim=True)
    return take_rows(blocks.join(attended), nodes), take_rows(blocks.join(log_totals), nodes)


def _biases(bias: Tensor, distances: Tensor) -> Tensor:
    """`bias[:, distances]` as a product, since a lookup's gradient adds one pair at a time."""
    bias = F.pad(bias, (0, 1), value=torch.finfo(bias.dtype).min / 2)
    known = torch.arange(PADDING + 1, dtype=distances.dtype, device=distances.device)
    one_hot = bias.new_empty(*distances.shape[:2], len(known), distances.shape[2])
    torch.eq(distances[:, :, None], known[:, None], out=one_hot)
    return (bias.expand(*distances.shape[:2], -1, -1) @ one_hot).permute(2, 0, 1, 3)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        *tensors, layout = inputs
        context.inputs = (layout, *arrays(*tensors))
        context.output, log_totals = _forward(*context.inputs)
        return torch.tensor(context.output), torch.from_numpy(log_totals)

    @staticmethod
    @once_differentiable
    def backward(context: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _backward(*context.inputs, context.output, tuple(arrays(*incoming)))
        return *map(torch.from_numpy, gradients), None


@helper
def _head(x: np.ndarray, rows: np.ndarray, head: int, width: int, length: int) -> np.ndarray:
    """One head's columns of `rows`, with rows of zeros added up to `length`."""
    result = np.zeros((length, width), np.float32)
    for row in range(len(rows)):
        source, target = x[rows[row], head * width :], result[row]
        for k in range(width):
            target[k] = source[k]
    return result


@helper
def _add_head(x: np.ndarray, rows: np.ndarray, head: int, part: np.ndarray) -> None:
    for row in range(len(rows)):
        source, target = part[row], x[rows[row], head * part.shape[1] :]
        for k in range(len(source)):
            target[k] += source[k]


@helper
def _block(layout: Any, block: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The block's nodes, and the rows of its queries in pieces."""
    members, distances, slots, order = layout
    size, columns = len(members) // len(distances), distances.shape[2]
    first, last = np.searchsorted(slots[order], np.array([block * size, (block + 1) * size]))
    step = max(FEWEST_ROWS, SCORES_AT_ONCE // columns)
    pieces = [order[start : min(start + step, last)] for start in range(first, last, step)]
    return members[block * size : (block + 1) * size], pieces


@helper
def _distances_start(layout: Any, row: int) -> int:
    members, distances, slots, _ = layout
    sharing = len(members) // (distances.shape[0] * distances.shape[1])
    return slots[row] // sharing * distances.shape[2]


@helper
def _weights(layout: Any, rows: Any, queries: Any, keys: Any, bias: Any) -> Any:
    """The softmax of each row's scores, and the logarithm of its denominator."""
    distances = layout[1]
    log_totals = np.empty(len(rows), np.float32)
    scores, columns = queries @ keys.T, len(keys)
    scale, biases = splat(queries.shape[1] ** -0.5), load(bias, 0)
    for row in range(len(rows)):
        line, start = row * columns, _distances_start(layout, rows[row])
        top, sums = splat(-np.inf), splat(0)
        for k in range(0, columns, LANES):
            score = scale * load(scores, line + k) + look_up(biases, load(distances, start + k))
            store(scores, line + k, score)
            top = larger(top, score)
        top = splat(largest(top))
        for k in range(line, line + columns, LANES):
            weight = exp(load(scores, k) - top)
            store(scores, k, weight)
            sums += weight
        share = splat(1 / total(sums))
        log_totals[row] = largest(top) + np.log(total(sums))
        for k in range(line, line + columns, LANES):
            store(scores, k, share * load(scores, k))
    return scores, log_totals


@kernel
def _forward(layout: Any, query: Any, key: Any, value: Any, bias: Any) -> Any:
    (blocks, _, columns), width = layout[1].shape, query.shape[1] // len(bias)
    output, log_totals = np.zeros_like(query), np.empty((len(query), len(bias)), np.float32)
    for block in range(blocks):
        members, pieces = _block(layout, block)
        for head in range(len(bias)):
            keys = _head(key, members, head, width, columns)
            values = _head(value, members, head, width, columns)
            for rows in pieces:
                queries = _head(query, rows, head, width, len(rows))
                weights, found = _weights(layout, rows, queries, keys, bias[head])
                _add_head(output, rows, head, weights @ values)
                for row in range(len(rows)):
                    log_totals[rows[row], head] = found[row]
    return output, log_totals


@kernel
def _backward(
    layout: Any, query: Any, key: Any, value: Any, bias: Any, output: Any, gradients: Any
) -> tuple[np.ndarray, ...]:
    gradient, for_log_totals = gradients
    distances = layout[1]
    (blocks, _, columns), width = distances.shape, query.shape[1] // len(bias)
    for_query, for_key, for_value = np.zeros_like(query), np.zeros_like(key), np.zeros_like(value)
    has_bias = distances.shape[1] > 1
    for_bias, scale = np.zeros_like(bias), splat(width**-0.5)
    for block in range(blocks):
        members, pieces = _block(layout, block)
        for head in range(len(bias)):
            keys = _head(key, members, head, width, columns)
            values = _head(value, members, head, width, columns)
            for rows in pieces:
                queries = _head(query, rows, head, width, len(rows))
                weights, _ = _weights(layout, rows, queries, keys, bias[head])
                incoming = _head(gradient, rows, head, width, len(rows))
                changes, by_distance = incoming @ values.T, np.zeros((LANES, LANES), np.float32)
                for row in range(len(rows)):
                    expected = -for_log_totals[rows[row], head]
                    for k in range(width):
                        expected += incoming[row, k] * output[rows[row], head * width + k]
                    line, start = row * columns, _distances_start(layout, rows[row])
                    for k in range(0, columns, LANES):
                        change = (load(changes, line + k) - expected) * load(weights, line + k)
                        store(changes, line + k, scale * change)
                        found = load(distances, start + k)
                        for distance in range(PADDING if has_bias else 0):
                            own = if_equal(found, splat(distance), change)
                            add_to(by_distance, distance * LANES, own)
                for distance in range(PADDING):
                    for_bias[head, distance] += total(load(by_distance, distance * LANES))
                _add_head(for_query, rows, head, changes @ keys)
                _add_head(for_key, members, head, changes.T @ queries)
                _add_head(for_value, members, head, weights.T @ incoming)
    return for_query, for_key, for_value, for_bias
