"""MPformer: Tree2Token, a shared linear map, HeterPos and a transformer encoder."""

from types import SimpleNamespace
from typing import Any, cast

from torch import Tensor, nn

from harness.model import Graph, Linear, Matrix, dropout
from harness.model.graph import Edges
from harness.model.layers import product
from heterpos.encoder import Encoder
from heterpos.encoding import HeterPos
from heterpos.options import Aggregation, Encoding, Frequencies, Readout, Shells, Start, require
from heterpos.tree2token import Tree2Token, as_indices


class MPformer(nn.Module):
    """`model(data)` or `model(x, edge_index)` gives all logits, and `model(data, nodes)` some."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: int = 64,
        *,
        depth: int = 1,
        heads: int = 2,
        dropout: float = 0.5,
        feature_dropout: float = 0.5,
        hops: int = 2,
        aggregation: Aggregation = "mean",
        shells: Shells = "exact",
        shell_cap: int = 0,
        edges: Edges = "undirected",
        encoding: Encoding = "heterpos",
        c: float = 1.0,
        frequencies: Frequencies = "paper",
        start: Start = "random",
        readout: Readout = "own",
    ) -> None:
        super().__init__()
        require("encoding", encoding, Encoding)
        self.feature_dropout = feature_dropout
        self.tree2token = Tree2Token(hops, aggregation, shells, edges, shell_cap)
        self.project = Linear(in_channels, width)
        self.encoder = Encoder(hops + 1, width, out_channels, depth, heads, dropout, readout)
        # Built last, so that under one seed every encoding starts from the same backbone.
        self.position = (
            HeterPos(width, hops, c, frequencies, start) if encoding == "heterpos" else None
        )

    def reset_parameters(self) -> None:
        for module in self.modules():
            if module is not self and hasattr(module, "reset_parameters"):
                cast(Any, module).reset_parameters()

    def forward(
        self,
        data: Any = None,
        nodes: Tensor | None = None,
        *,
        x: Tensor | None = None,
        edge_index: Tensor | None = None,
    ) -> Tensor:
        if isinstance(data, Tensor):
            x = data
            if edge_index is None:
                edge_index, nodes = nodes, None
        if x is not None:
            data = SimpleNamespace(x=x, edge_index=edge_index)
        graph, features = self.tree2token.inputs(data, self.project.weight.dtype)
        return self.logits(graph, features, as_indices(nodes))

    def logits(self, graph: Graph, x: Matrix, nodes: Tensor | None) -> Tensor:
        return self.encoder(self.encode(self.tokens(graph, x, nodes)))

    def tokens(self, graph: Graph, x: Matrix, nodes: Tensor | None) -> Tensor:
        """The x of Eq. 18, as [hops + 1, nodes, width]."""
        # Aggregation is linear, so the sparse features can be projected first, at far less cost.
        projected = product(dropout(x, self.feature_dropout, self.training), self.project.weight)
        return self.project.shift(self.tree2token.tokens(graph, projected, nodes))

    def encode(self, tokens: Tensor) -> Tensor:
        return tokens if self.position is None else self.position.encode(tokens)

    def position_norm(self) -> Tensor | float:
        """The squared Frobenius norm of W_PE, to add to a loss. It is 0 without a W_PE."""
        return 0.0 if self.position is None else self.position.weight.square().sum()
