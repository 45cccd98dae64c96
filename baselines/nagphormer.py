"""NAGphormer: a transformer over each node's multi-hop tokens (Chen et al. 2023)."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import Choice, Graph, Integer, Linear, Model, Uniform, dropout, take_rows
from harness.model.encodings import laplacian_eigenvectors
from harness.model.layers import DenseLinear
from harness.model.space import HOPS, WIDTHS
from harness.model.token_table import TokenTable, batch_note, batch_size_for, token_bytes
from harness.model.tokens import TokenLayer
from harness.ops.layer_norm import LayerNorm


class NAGphormer(Model):
    """Token k is Â^k [X, U] W, with U the Laplacian eigenvectors (Hop2Token).

    The readout adds to the node's own token an attention-weighted sum of its hop tokens.
    Departures: Adam at a constant rate, not AdamW with a warm-up; full batches on small graphs; one
    rate for all the encoder's dropouts, with a further one inside the feed-forward layer; and an
    optional dropout on the input.
    """

    revision = 3
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "hops": HOPS,
        "dropout": Uniform(0.0, 0.7),
        "input_dropout": Uniform(0.0, 0.8),
    }
    full_space = {
        "depth": Integer(1, 3),
        "heads": Choice(1, 2, 8),
        "eigenvectors": Choice(3, 10, 15),
    }
    defaults = {"lr": 0.005, "weight_decay": 1e-5}
    without_encoding = {"eigenvectors": 0}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 1,
        heads: int = 2,
        hops: int = 3,
        dropout: float = 0.1,
        input_dropout: float = 0.0,
        eigenvectors: int = 15,
        batch_size: int = 0,
    ) -> None:
        super().__init__(graph)
        self.hops, self.input_dropout = hops, input_dropout
        self.batch_size = batch_size_for(graph, batch_size)
        self.table = None
        if self.batch_size:
            self.table = graph.cached(_feature_table, hops, uses_features=True)
        if self.batch_size and eigenvectors:
            self.vector_tokens = graph.cached(_vector_tokens, hops, eigenvectors)
        self.vectors = laplacian_eigenvectors(graph, eigenvectors) if eigenvectors else None
        self.features = Linear(graph.num_features, width)
        self.positions = Linear(eigenvectors, width, bias=False) if eigenvectors else None
        self.layers = nn.ModuleList(TokenLayer(width, heads, dropout, F.gelu) for _ in range(depth))
        self.norm, self.score = LayerNorm(width), nn.Linear(2 * width, 1)
        self.classify = nn.Sequential(
            DenseLinear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, graph.num_classes)
        )
        for module in self.modules():
            if isinstance(module, Linear | nn.Linear):
                nn.init.normal_(module.weight, std=0.02 * depth**-0.5)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def forward(self, nodes: Tensor) -> Tensor:
        tokens = self.encode_tokens(self.features.shift(self._projected_tokens(nodes)))
        for layer in self.layers:
            tokens = layer(tokens)
        tokens = self.norm(tokens)
        own, others = tokens[0], tokens[1:]
        shares = self.score(torch.cat([own.expand_as(others), others], dim=-1)).softmax(dim=0)
        return self.classify(own + (shares * others).sum(0))

    def _projected_tokens(self, nodes: Tensor) -> Tensor:
        if self.table is not None:
            batch = dropout(self.table.take(nodes), self.input_dropout, self.training)
            tokens = batch @ self.features.weight
            if self.positions is not None:
                tokens = tokens + self.positions(self.vector_tokens[:, nodes])
            return tokens
        h = dropout(self.graph.x, self.input_dropout, self.training) @ self.features.weight
        if self.positions is not None:
            h = h + self.positions(self.vectors)
        return _hop_tokens(self.graph, h, self.hops, nodes)

    def token_shape(self) -> tuple[int, int]:
        return self.hops + 1, self.features.weight.shape[1]

    def nodes_per_step(self) -> int | None:
        return self.batch_size

    def approximation(self) -> str | None:
        return batch_note(self.batch_size)

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        batch_size = batch_size_for(graph, settings["batch_size"])
        return token_bytes(graph, super().memory(graph, settings), settings["hops"] + 1, batch_size)


def _hop_tokens(graph: Graph, x: Tensor, hops: int, nodes: Tensor | None = None) -> Tensor:
    adjacency, tokens = graph.adjacency("gcn", self_loops=True), [take_rows(x, nodes)]
    for remaining in reversed(range(hops)):
        x = take_rows(adjacency, None if remaining else nodes) @ x
        tokens.append(take_rows(x, nodes) if remaining else x)
    return torch.stack(tokens)


def _feature_table(graph: Graph, hops: int) -> TokenTable:
    return TokenTable(graph, partial(_hop_tokens, hops=hops))


def _vector_tokens(graph: Graph, hops: int, eigenvectors: int) -> Tensor:
    return _hop_tokens(graph, laplacian_eigenvectors(graph, eigenvectors), hops)
