"""MPformer with the HeterPos position encoding, as its paper defines it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import Tensor

from harness.model import Choice, Graph, LogUniform, Model, Uniform, When, dropout
from harness.model.base import ENCODING_MODULE
from harness.model.hops import cap_note, shell_entries
from harness.model.space import HOPS, WIDTHS
from harness.model.token_table import TokenTable, batch_note, batch_size_for, token_bytes
from heterpos import theory
from heterpos.encodings.heterpos import HeterPosEncoding
from heterpos.network import MPformer
from heterpos.options import Aggregation, Encoding, Frequencies, Readout, Shells, Start
from heterpos.tree2token import Tree2Token


class MPformerModel(Model):
    """docs/heterpos.md separates what the paper states from what we chose."""

    revision = 1
    family = "MPformer"
    space = {
        "width": WIDTHS,
        "dropout": Uniform(0.0, 0.7),
        "feature_dropout": Uniform(0.0, 0.8),
        "hops": HOPS,
        "c": When("encoding", "heterpos", LogUniform(0.1, 10.0)),
        "frequencies": When("encoding", "heterpos", Choice("paper", "transformer")),
        "start": When("encoding", "heterpos", Choice("random", "identity")),
        "readout": Choice("own", "mean", "concat"),
    }
    full_space = {"depth": Choice(1, 2), "heads": Choice(1, 2, 4)}
    without_encoding = {"encoding": "none"}

    def __init__(
        self,
        graph: Graph,
        width: int = 16,
        depth: int = 1,
        heads: int = 2,
        dropout: float = 0.5,
        feature_dropout: float = 0.5,
        hops: int = 2,
        aggregation: Aggregation = "mean",
        shells: Shells = "exact",
        encoding: Encoding = "heterpos",
        c: float = 1.0,
        frequencies: Frequencies = "paper",
        start: Start = "random",
        readout: Readout = "own",
        position_penalty: float = 0.0,
        shell_cap: int = 0,
        batch_size: int = 0,
    ) -> None:
        super().__init__(graph)
        self.position_penalty = position_penalty
        self.network = MPformer(
            graph.num_features,
            graph.num_classes,
            width,
            depth=depth,
            heads=heads,
            dropout=dropout,
            feature_dropout=feature_dropout,
            hops=hops,
            aggregation=aggregation,
            shells=shells,
            shell_cap=shell_cap,
            edges=graph.edges,
            encoding=encoding,
            c=c,
            frequencies=frequencies,
            start=start,
            readout=readout,
        )
        self.batch_size = batch_size_for(graph, batch_size)
        self.table = None
        if self.batch_size:
            options = (hops, aggregation, shells, graph.edges, shell_cap)
            self.table = graph.cached(_token_table, *options, uses_features=True)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.network.encoder(self.encode_tokens(self.network.encode(self._tokens(nodes))))

    def token_shape(self) -> tuple[int, int]:
        return self.network.tree2token.hops + 1, self.network.project.weight.shape[1]

    def _tokens(self, nodes: Tensor) -> Tensor:
        network = self.network
        if self.table is None:
            return network.tokens(self.graph, self.graph.x, nodes)
        tokens = dropout(self.table.take(nodes), network.feature_dropout, self.training)
        return network.project(tokens)

    def nodes_per_step(self) -> int | None:
        return self.batch_size

    def penalty(self) -> Tensor | float:
        return self.position_penalty and self.position_penalty * self.network.position_norm()

    def approximation(self) -> str | None:
        tokeniser = self.network.tree2token
        cap = cap_note(tokeniser.shell_cap) if tokeniser.shells == "exact" else None
        return "; ".join(filter(None, [cap, batch_note(self.batch_size)])) or None

    def diagnostics(self, train_nodes: Tensor) -> dict[str, float]:
        if self.batch_size and len(train_nodes) > self.batch_size:
            return {}  # the bounds need every training node's tokens at once
        encoding = getattr(self, ENCODING_MODULE, None)
        if encoding and type(encoding) is not HeterPosEncoding:
            return {}  # they are stated for HeterPos and for no encoding
        added = encoding.position if encoding else None
        return theory.measure(self.network, self._tokens(train_nodes), added)

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        hops, exact = settings["hops"], settings["shells"] == "exact"
        shells = shell_entries(graph, hops, settings["shell_cap"]) if exact else 0
        batch_size = batch_size_for(graph, settings["batch_size"])
        return 32 * shells + token_bytes(
            graph, super().memory(graph, settings), hops + 1, batch_size
        )


def _token_table(graph: Graph, *options: Any) -> TokenTable:
    return TokenTable(graph, partial(Tree2Token(*options).tokens, nodes=None))
