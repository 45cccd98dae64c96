"""PolyFormer: attention among the terms of a polynomial of the graph (Ma et al. 2024)."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import (
    Choice,
    Graph,
    Integer,
    Linear,
    LogUniform,
    Model,
    Uniform,
    dropout,
    take_rows,
)
from harness.model.layers import DenseLinear, require_whole_heads
from harness.model.space import HOPS, WIDTHS
from harness.ops.dense import each_product
from harness.ops.layer_norm import LayerNorm

Basis = Literal["monomial", "chebyshev"]


class PolyFormer(Model):
    """Token k is g_k(graph) X W, with g_k the k-th polynomial of the basis. The tokens are summed.

    Monomials are powers of GCN's matrix, and Chebyshev's polynomials are those of L - I.
    Departures: the Bernstein and the optimal basis are left out, batches are always full, and the
    input may have dropout.
    """

    revision = 3
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "hops": HOPS,
        "basis": Choice("monomial", "chebyshev"),
        "dropout": Uniform(0.0, 0.7),
        "block_dropout": Uniform(0.0, 0.8),
        "input_dropout": Uniform(0.0, 0.8),
    }
    full_space = {
        "depth": Integer(1, 4),
        "heads": Choice(1, 2, 4, 8, 16),
        "dropout": Uniform(0.0, 0.9),
        "block_dropout": Uniform(0.0, 0.9),
        "falloff": Uniform(1.0, 2.0),
        "expansion": Choice(0.5, 1.0, 2.0),
        "feed_width": Choice(32, 64, 128, 256),
        "attention_lr": LogUniform(5e-5, 1e-2),
        "attention_decay": LogUniform(1e-8, 1e-3, or_zero=True),
    }
    defaults = {"lr": 0.005, "weight_decay": 1e-5}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 1,
        heads: int = 2,
        hops: int = 4,
        basis: Basis = "monomial",
        falloff: float = 1.4,
        expansion: float = 1.0,
        feed_width: int = 32,
        dropout: float = 0.3,
        block_dropout: float = 0.4,
        input_dropout: float = 0.0,
        attention_lr: float | None = None,
        attention_decay: float | None = None,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.hops, self.basis, self.rate, self.input_dropout = hops, basis, dropout, input_dropout
        self.attention_rates = {"lr": attention_lr, "weight_decay": attention_decay}
        self.adjacency = graph.adjacency("gcn", self_loops=basis == "monomial")
        self.project = Linear(graph.num_features, width)
        self.blocks = nn.ModuleList(
            PolyBlock(hops + 1, width, heads, falloff, expansion, feed_width, block_dropout)
            for _ in range(depth)
        )
        self.hidden, self.classify = DenseLinear(width, width), nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        tokens = self.encode_tokens(self.tokens(nodes))
        for block in self.blocks:
            tokens = block(tokens)
        h = self.hidden(dropout(tokens.sum(0), self.rate, self.training)).relu()
        return self.classify(dropout(h, self.rate, self.training))

    def tokens(self, nodes: Tensor) -> Tensor:
        """The polynomials are linear, so the sparse features can be projected first."""
        terms = [dropout(self.graph.x, self.input_dropout, self.training) @ self.project.weight]
        for order in range(1, self.hops + 1):
            spread = self.adjacency @ terms[-1]
            if self.basis == "monomial":
                terms.append(spread)
            else:  # L - I is the negated adjacency matrix
                terms.append(-spread if order == 1 else -2 * spread - terms[-2])
        return self.project.shift(torch.stack([take_rows(term, nodes) for term in terms]))

    def token_shape(self) -> tuple[int, int]:
        return self.hops + 1, self.hidden.in_features

    def parameter_groups(self) -> list[dict[str, Any]]:
        rates = {name: rate for name, rate in self.attention_rates.items() if rate is not None}
        rest = nn.ModuleList([self.project, self.hidden, self.classify])
        for block in self.blocks:
            rest.extend(block.get_submodule(name) for name in ("feed_norm", "expand", "shrink"))
        at_common_rate = set(rest.parameters())
        attention = [weight for weight in self.blocks.parameters() if weight not in at_common_rate]
        return [{"params": attention, **rates}, {"params": rest.parameters()}]

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return (settings["hops"] + 1) * super().memory(graph, settings)


class PolyBlock(nn.Module):
    """Token i gains the sum over j of tanh(q_i · k_j / sqrt(d)) b_j (j + 1)^-falloff token_j.

    The tanh can be negative, which lets a node subtract a hop. Each token has an MLP of its own
    before the queries and keys. A feed-forward layer follows.
    """

    falloffs: Tensor

    def __init__(
        self,
        tokens: int,
        width: int,
        heads: int,
        falloff: float,
        expansion: float,
        feed_width: int,
        rate: float,
    ) -> None:
        super().__init__()
        self.heads, self.rate = heads, rate
        self.attention_norm, self.feed_norm = LayerNorm(width), LayerNorm(width)
        self.token_in = TokenwiseLinear(tokens, width, int(expansion * width))
        self.token_out = TokenwiseLinear(tokens, int(expansion * width), width)
        self.query, self.key = (DenseLinear(width, width, bias=False) for _ in range(2))
        self.key_weights = nn.Parameter(torch.ones(heads, tokens))
        self.register_buffer("falloffs", torch.arange(1.0, tokens + 1) ** -falloff)
        self.expand, self.shrink = DenseLinear(width, feed_width), DenseLinear(feed_width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        """Take and return [tokens, nodes, width]."""
        tokens = tokens + self._drop(self.attend(self.attention_norm(tokens)))
        hidden = F.gelu(self.expand(self.feed_norm(tokens)))
        return tokens + self._drop(self.shrink(hidden))

    def attend(self, normed: Tensor) -> Tensor:
        mixed = self.token_out(self.token_in(normed).relu())
        queries, keys, values = (
            each.unflatten(2, (self.heads, -1)).permute(1, 2, 0, 3)  # [nodes, heads, tokens, d]
            for each in (self.query(mixed), self.key(mixed), normed)
        )
        scores = (queries @ keys.mT * queries.shape[-1] ** -0.5).tanh()
        weights = self._drop(scores * (self.key_weights * self.falloffs)[:, None])
        return (weights @ values).permute(2, 0, 1, 3).flatten(2)

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate, self.training)


class TokenwiseLinear(nn.Module):
    def __init__(self, tokens: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(tokens, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(tokens, 1, outputs).uniform_(-bound, bound))

    def forward(self, tokens: Tensor) -> Tensor:
        return each_product(tokens, self.weight) + self.bias
