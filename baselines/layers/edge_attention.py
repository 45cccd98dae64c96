"""Dot-product attention along the edges of a sparse pattern."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from harness.ops.edges import aggregate, edge_products, edge_softmax
from harness.ops.kernels import arrays, has_kernels, inner_helper, kernel
from harness.ops.lanes import LANES, add_to, dot, load, splat, store
from harness.ops.matrix import Pattern

# Both GT and Exphormer clamp their scores before the softmax, so its exp cannot overflow.
LARGEST_SCORE = 5


def edge_attention(
    pattern: Pattern, heads: int, query: Tensor, key: Tensor, value: Tensor
) -> Tensor:
    """A node without any edge gets zeros."""
    width = query.shape[1] // heads
    query = query * width**-0.5
    if has_kernels(query) and width % LANES == 0:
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
        scores = _scores(context.edges, query, key)
        weights = torch.from_numpy(scores).clamp(-LARGEST_SCORE, LARGEST_SCORE).exp_().numpy()
        output = _normalise_and_sum(context.edges, weights, value)
        context.kept = (query, key, value, scores, weights, output)
        return torch.tensor(output)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _backward(context.edges, context.kept, *arrays(gradient))
        return *map(torch.from_numpy, gradients), None, None


@inner_helper
def _edges_of(offsets: Any, row: int) -> range:
    # Numba tests every signed index for a negative value.
    return range(np.uintp(offsets[row]), np.uintp(offsets[row + 1]))


@kernel
def _scores(edges: Any, query: Any, key: Any) -> Any:
    offsets, columns, heads = edges
    width = query.shape[1] // heads
    scores = np.empty((heads, len(columns)), np.float32)
    for row in range(len(query)):
        for head in range(heads):
            own = (row * heads + head) * width
            for edge in _edges_of(offsets, row):
                sender = (columns[edge] * heads + head) * width
                scores[head, edge] = dot(query, own, key, sender, width)
    return scores


@kernel
def _normalise_and_sum(edges: Any, weights: Any, value: Any) -> Any:
    offsets, columns, heads = edges
    size = value.shape[1]
    output = np.empty((len(offsets) - 1, size), np.float32)
    for row in range(len(output)):
        for head in range(heads):
            total = np.float32(0)
            for edge in _edges_of(offsets, row):
                total += weights[head, edge]
            for edge in _edges_of(offsets, row):
                weights[head, edge] /= total
            for k in range(head * size // heads, (head + 1) * size // heads, LANES):
                heard = splat(0)
                for edge in _edges_of(offsets, row):
                    heard += weights[head, edge] * load(value, columns[edge] * size + k)
                store(output, row * size + k, heard)
    return output


@kernel
def _backward(edges: Any, kept: Any, gradient: Any) -> Any:
    offsets, columns, heads = edges
    query, key, value, scores, weights, output = kept
    width = query.shape[1] // heads
    for_query, for_key, for_value = np.empty_like(query), np.zeros_like(key), np.zeros_like(value)
    for_scores = np.empty(len(columns), np.float32)
    for row in range(len(query)):
        for head in range(heads):
            own = (row * heads + head) * width
            expected = dot(gradient, own, output, own, width)
            for edge in _edges_of(offsets, row):
                sender = (columns[edge] * heads + head) * width
                change = weights[head, edge] * (dot(gradient, own, value, sender, width) - expected)
                for_scores[edge] = change if abs(scores[head, edge]) <= LARGEST_SCORE else 0
            for k in range(0, width, LANES):
                asked, wanted, heard = load(query, own + k), load(gradient, own + k), splat(0)
                for edge in _edges_of(offsets, row):
                    sender = (columns[edge] * heads + head) * width + k
                    heard += for_scores[edge] * load(key, sender)
                    add_to(for_key, sender, for_scores[edge] * asked)
                    add_to(for_value, sender, weights[head, edge] * wanted)
                store(for_query, own + k, heard)
    return for_query, for_key, for_value
