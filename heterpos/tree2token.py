"""Tree2Token: a node becomes a sequence of itself and one aggregate for each hop."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.model import Graph, take_rows
from harness.model.graph import Edges
from harness.model.hops import aggregate_shell, shell
from heterpos.options import Aggregation, Shells, require
from heterpos.pyg import Inputs


class Tree2Token(nn.Module):
    """Token m aggregates the nodes at distance exactly m, and is zero if there are none.

    With `shells="powers"` it is instead the m-th power of the weighted adjacency matrix applied
    to the features, which also counts nearer nodes that a walk of m steps can end on. A `shell_cap`
    limits each exact shell to a seeded sample of that many nodes.
    """

    like: Tensor

    def __init__(
        self,
        hops: int = 2,
        aggregation: Aggregation = "mean",
        shells: Shells = "exact",
        edges: Edges = "undirected",
        shell_cap: int = 0,
    ) -> None:
        super().__init__()
        for name, count in (("hops", hops), ("shell_cap", shell_cap)):
            if count < 0:
                raise ValueError(f"{name} must be 0 or more, not {count}")
        require("aggregation", aggregation, Aggregation)
        require("shells", shells, Shells)
        require("edges", edges, Edges)
        self.hops, self.aggregation, self.shells, self.edges = hops, aggregation, shells, edges
        self.shell_cap, self.inputs = shell_cap, Inputs()
        # With no weights, only this shows the module's type after `.double()`.
        self.register_buffer("like", torch.empty(0), persistent=False)

    def forward(self, data: Any, nodes: Tensor | None = None) -> Tensor:
        """The tokens of `nodes` (indices or a mask; all by default), as [nodes, hops + 1, F]."""
        graph, x = self.inputs(data, self.like.dtype)
        return self.tokens(graph, x.to_dense(), as_indices(nodes)).transpose(0, 1)

    def tokens(self, graph: Graph, x: Tensor, nodes: Tensor | None) -> Tensor:
        """Aggregate any per-node values `x`, as [hops + 1, nodes, width]."""
        graph = graph.view(edges=self.edges)
        tokens = [take_rows(x, nodes)]
        for hop in range(1, self.hops + 1):
            if self.shells == "exact":
                members = graph.cached(shell, hop, self.aggregation, self.shell_cap)
                tokens.append(aggregate_shell(members, x, nodes))
            else:
                x = graph.adjacency(self.aggregation) @ x
                tokens.append(take_rows(x, nodes))
        return torch.stack(tokens)


def as_indices(nodes: Tensor | None) -> Tensor | None:
    return nodes.nonzero()[:, 0] if nodes is not None and nodes.dtype == torch.bool else nodes
