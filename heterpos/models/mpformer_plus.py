"""Our own extension of MPformer, which is not the paper's model."""

from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import Choice, Graph, Linear, LogUniform, Model, SparseMatrix, Uniform, dropout
from harness.model.space import HOPS, WIDTHS
from harness.model.token_table import TokenTable, batch_note, batch_size_for, token_bytes
from harness.model.tokens import TokenLayer
from harness.model.walks import walk
from heterpos.encoding import HeterPos


class MPformerPlus(Model):
    """Token k is Â^k X W_k at unit length. HeterPos, one attention layer and concatenation follow.

    `own_gate` is the length of the node's own token against the others'. Below 1 it also takes the
    self-loops out of Â, the other way by which a node's own features reach its tokens. `reverse`
    adds a token for the neighbours along the opposite edge direction.
    """

    revision = 1
    family = "MPformer"
    space = {
        "width": WIDTHS,
        "hops": HOPS,
        "own_gate": Choice(0.1, 1.0, 5.0),
        "reverse": Choice(False, True),
        "dropout": Uniform(0.2, 0.7),
        "feature_dropout": Uniform(0.0, 0.85),
        "lr": LogUniform(3e-3, 2e-2),
        "weight_decay": LogUniform(2e-4, 1e-2),
        "edges": Choice("outgoing", "undirected"),  # `reverse` gives the incoming edges
    }
    defaults = {"edges": "outgoing", "features": "row"}
    without_encoding = {"heterpos": False}
    gates: Tensor

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        heads: int = 2,
        hops: int = 2,
        own_gate: float = 0.1,
        reverse: bool = False,
        dropout: float = 0.4,
        feature_dropout: float = 0.0,
        batch_size: int = 0,
        heterpos: bool = True,
    ) -> None:
        super().__init__(graph)
        self.rate, self.feature_dropout = dropout, feature_dropout
        options = (hops, own_gate >= 1, reverse)
        self.walks = _walks(graph, *options)
        self.batch_size = batch_size_for(graph, batch_size)
        self.table = None
        if self.batch_size:
            self.table = graph.cached(_token_table, *options, uses_features=True)
        tokens = len(self.walks)
        self.maps = nn.ModuleList(Linear(graph.num_features, width) for _ in range(tokens))
        gates = torch.tensor([own_gate] + [1.0] * (tokens - 1)) / max(own_gate, 1.0)
        self.register_buffer("gates", gates[:, None, None])
        self.position = None
        if heterpos:
            self.position = HeterPos(width, tokens - 1, frequencies="transformer", start="identity")
        self.layer = TokenLayer(width, heads, dropout)
        self.classify = nn.Linear(tokens * width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        tokens = self.encode_tokens(self.tokens(nodes))
        if self.position is not None:
            tokens = self.position.encode(tokens)
        # Only the own token attends, which makes the layer's cost nearly independent of `hops`.
        joined = torch.cat([*self.layer(tokens, first_only=True), *tokens[1:]], dim=1)
        return self.classify(dropout(joined.relu(), self.rate, self.training))

    def token_shape(self) -> tuple[int, int]:
        return len(self.walks), self.layer.query.in_features

    def tokens(self, nodes: Tensor) -> Tensor:
        """The gated unit tokens, as [tokens, nodes, width]."""
        x = self.graph.x if self.table is None else self.table.take(nodes)
        x, tokens = dropout(x, self.feature_dropout, self.training), []
        for index, ((adjacency, hop), linear) in enumerate(zip(self.walks, self.maps, strict=True)):
            assert isinstance(linear, Linear)
            if self.table is None:
                tokens.append(linear.shift(walk(adjacency, x @ linear.weight, hop, nodes)))
            else:
                tokens.append(linear(cast(Tensor, x)[index]))
        return F.normalize(torch.stack(tokens), dim=2) * self.gates

    def nodes_per_step(self) -> int | None:
        return self.batch_size

    def approximation(self) -> str | None:
        return batch_note(self.batch_size)

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        batch_size = batch_size_for(graph, settings["batch_size"])
        return token_bytes(graph, super().memory(graph, settings), settings["hops"] + 2, batch_size)


def _walks(
    graph: Graph, hops: int, self_loops: bool, reverse: bool
) -> list[tuple[SparseMatrix, int]]:
    """Each token's Â and its power."""
    walks = [(graph.adjacency("gcn", self_loops), hop) for hop in range(hops + 1)]
    if reverse:
        opposite = "outgoing" if graph.edges == "incoming" else "incoming"
        walks.append((graph.view(edges=opposite).adjacency("gcn", self_loops), 1))
    return walks


def _token_table(graph: Graph, *options: Any) -> TokenTable:
    def tokenise(view: Graph, x: Tensor) -> Tensor:
        return torch.stack([walk(matrix, x, hop, None) for matrix, hop in _walks(view, *options)])

    return TokenTable(graph, tokenise)
