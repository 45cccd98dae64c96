"""All-pairs attention within blocks, with a learned bias for each distance.

On a CPU, attention_kernel.py does the work. Its formula in torch stands here.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.baselines.layers.attention_kernel import PADDING, BlockAttention
from harness.baselines.layers.blocks import Blocks
from harness.model import SparseMatrix, take_rows
from harness.ops.edges import SMALL_SCORE, aggregate, edge_products, edge_sums
from harness.ops.kernels import arrays, has_kernels


def padded(distances: Tensor, blocks: Blocks) -> Tensor:
    """Prepare uint8 distances of the shape [blocks, size, size] for `biased_attention`."""
    return distances.masked_fill_(~blocks.real_slots()[:, None], PADDING)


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
    scale = (query.shape[1] // len(bias)) ** -0.5
    if has_kernels(query):
        bias = F.pad(bias, (0, 1), value=-torch.inf)
        (slots,) = arrays(take_rows(blocks.slots, nodes))
        layout = (*arrays(blocks.members, distances), slots, np.argsort(slots))
        return BlockAttention.apply(scale * take_rows(query, nodes), key, value, bias, layout)
    if blocks.count == 1 and nodes is not None:  # skip the queries that nobody reads
        distances = distances[:, nodes] if distances.shape[1] > 1 else distances
        query, nodes = query[nodes], None
    query, key, value = (blocks.split(x, len(bias)) for x in (query, key, value))
    scores = scale * query @ key.mT + _biases(bias, distances)
    attended, log_totals = scores.softmax(-1) @ value, scores.logsumexp(-1, keepdim=True)
    return take_rows(blocks.join(attended), nodes), take_rows(blocks.join(log_totals), nodes)


def _biases(bias: Tensor, distances: Tensor) -> Tensor:
    """`bias[:, distances]` as a product, since a lookup's gradient adds one pair at a time."""
    bias = F.pad(bias, (0, 1), value=torch.finfo(bias.dtype).min / 2)
    known = torch.arange(PADDING + 1, dtype=distances.dtype, device=distances.device)
    one_hot = bias.new_empty(*distances.shape[:2], len(known), distances.shape[2])
    torch.eq(distances[:, :, None], known[:, None], out=one_hot)
    return (bias.expand(*distances.shape[:2], -1, -1) @ one_hot).permute(2, 0, 1, 3)
