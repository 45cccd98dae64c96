"""A transformer layer for the short sequences of token models."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from harness.model.layers import dropout, require_whole_heads
from harness.ops.masks import dropout_mask
from harness.ops.token_attention import attention_weights, token_attention


class TokenLayer(nn.Module):
    """A pre-norm encoder layer on [tokens, nodes, width], with a hidden width of 2 · width."""

    def __init__(
        self,
        width: int,
        heads: int,
        rate: float,
        activation: Callable[[Tensor], Tensor] = torch.relu,
    ) -> None:
        super().__init__()
        require_whole_heads(width, heads)
        self.heads, self.rate, self.activation = heads, rate, activation
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.value, self.mix = nn.Linear(width, width), nn.Linear(width, width)
        self.expand, self.shrink = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def attention(self, normed: Tensor, first_only: bool) -> Tensor:
        """Weights of the shape [queries, keys, nodes, heads]."""
        queries = self.query(normed[:1] if first_only else normed)
        return attention_weights(queries, self.key(normed), self.heads)

    def forward(self, tokens: Tensor, first_only: bool = False) -> Tensor:
        """With `first_only`, compute the first token's output alone."""
        normed = self.attention_norm(tokens)
        queries, mask = self.query(normed[:1] if first_only else normed), None
        if self.training and self.rate:
            shape = (len(queries), len(tokens), tokens.shape[1] * self.heads)
            mask = dropout_mask(shape, self.rate, tokens)
        attended = token_attention(queries, self.key(normed), self.value(normed), self.heads, mask)
        tokens = (tokens[:1] if first_only else tokens) + self._drop(self.mix(attended))
        hidden = self._drop(self.activation(self.expand(self.feed_norm(tokens))))
        return tokens + self._drop(self.shrink(hidden))

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate, self.training)
