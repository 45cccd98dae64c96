"""Pairs: the length of the shortest path between two nodes (Ying et al. 2021)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from harness.model import Graph, PairEncoding
from harness.model.hops import distances_among


class ShortestPath(PairEncoding):
    """A channel for each distance from 0 to `longest`. Pairs that are further apart have none."""

    display_name = "Shortest path"

    def __init__(self, graph: Graph, longest: int = 5) -> None:
        super().__init__(graph)
        self.longest = longest

    def forward(self) -> Tensor:
        nodes = torch.arange(self.graph.num_nodes, device=self.graph.device)
        distances = distances_among(self.graph, nodes, self.longest)
        return distances[:, :, None] == torch.arange(self.longest + 1, device=self.graph.device)

    @classmethod
    def channels(cls, settings: Mapping[str, Any]) -> int:
        return settings["longest"] + 1
