"""H2GCN: a node, its first hop and its second hop are kept apart (Zhu et al. 2020)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from harness.model import Choice, Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.hops import aggregate_shell, cap_note, shell, shell_entries
from harness.model.space import WIDTHS


class H2GCN(Model):
    """r_0 = ReLU(X W) and r_k = [Â_1 r_(k-1), Â_2 r_(k-1)]; all rounds are classified together.

    Â_i is the symmetrically normalised matrix of the nodes at distance exactly i. `depth` 1 and 2
    are the paper's H2GCN-1 and H2GCN-2.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": WIDTHS,
        "depth": Choice(1, 2),
        "relu": Choice(True, False),
        "dropout": Uniform(0.0, 0.8),
    }
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 1,
        relu: bool = True,
        dropout: float = 0.5,
        shell_cap: int = 0,
    ) -> None:
        super().__init__(graph)
        self.depth, self.relu, self.rate, self.shell_cap = depth, relu, dropout, shell_cap
        self.shells = [graph.cached(shell, hop, "symmetric", shell_cap) for hop in (1, 2)]
        self.project = Linear(graph.num_features, width, bias=False)
        self.classify = Linear((2 ** (depth + 1) - 1) * width, graph.num_classes, bias=False)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(self.graph.x)
        h = h.relu() if self.relu else h
        rounds = []
        for remaining in reversed(range(self.depth)):
            rounds.append(take_rows(h, nodes))
            wanted = None if remaining else nodes
            h = torch.cat([aggregate_shell(members, h, wanted) for members in self.shells], dim=1)
        return self.classify(dropout(torch.cat([*rounds, h], dim=1), self.rate, self.training))

    def approximation(self) -> str | None:
        return cap_note(self.shell_cap)

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return super().memory(graph, settings) + 32 * shell_entries(graph, 2, settings["shell_cap"])
