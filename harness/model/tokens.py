"""A transformer layer for the short sequences of token models."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from harness.model.layers import DenseLinear, require_whole_heads
from harness.ops.masks import dropout_mask, fused_dropout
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
        self.query, self.key = DenseLinear(width, width), DenseLinear(width, width)
        self.value, self.mix = DenseLinear(width, width), DenseLinear(width, width)
        self.expand, self.shrink = DenseLinear(width, 2 * width), DenseLinear(2 * width, width)

    def attention(self, normed: Tensor, first_only: bool) -> Tensor:
        """Weights of the shape [queries, keys, nodes, heads]."""
        queries = self.query(normed[:1] if first_only else normed)
        return attention_weights(queries, self.key(normed), self.heads)

    def forward(self, tokens: Tensor, first_only: bool = False) -> Tensor:
        """With `first_only`, compute the first token's output alone."""
        count, nodes, width = tokens.shape
        rows = tokens.flatten(0, 1)  # or each linear map would reshape its input and its output
        normed = asking = self.attention_norm(rows)
        if first_only:
            rows, asking = rows[:nodes], normed[:nodes]
        asked, mask = 1 if first_only else count, None
        if self.training and self.rate:
            mask = dropout_mask((asked, count, nodes * self.heads), self.rate, tokens)
        queries = self.query(asking).view(asked, nodes, width)
        keys, values = self.key(normed).view_as(tokens), self.value(normed).view_as(tokens)
        attended = token_attention(queries, keys, values, self.heads, mask).flatten(0, 1)
        rows = self._drop(self.mix(attended), residual=rows)
        hidden = self.expand(self.feed_norm(rows))
        is_relu = self.activation is torch.relu
        hidden = self._drop(hidden if is_relu else self.activation(hidden), relu=is_relu)
        return self._drop(self.shrink(hidden), residual=rows).view_as(queries)

    def _drop(self, x: Tensor, relu: bool = False, residual: Tensor | None = None) -> Tensor:
        return fused_dropout(x, self.rate, self.training, relu=relu, residual=residual)
