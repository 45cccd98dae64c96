"""Dot-product attention along the edges of a sparse pattern."""

from torch import Tensor

from harness.ops.edges import aggregate, edge_products, edge_softmax
from harness.ops.matrix import Pattern

# Both GT and Exphormer clamp their scores before the softmax.
LARGEST_SCORE = 5


def edge_attention(
    pattern: Pattern, heads: int, query: Tensor, key: Tensor, value: Tensor
) -> Tensor:
    """A node without any edge gets zeros."""
    query, key, value = (x.unflatten(1, (heads, -1)) for x in (query, key, value))
    scores = edge_products(pattern, query * query.shape[-1] ** -0.5, key)
    weights = edge_softmax(pattern, scores.clamp(-LARGEST_SCORE, LARGEST_SCORE))
    return aggregate(pattern, weights, value).flatten(1)


def edge_attention_bytes(edges: float, heads: int, depth: int) -> float:
    return 40.0 * edges * heads * depth
