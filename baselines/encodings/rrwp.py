"""Pairs: relative random-walk probabilities (Ma et al. 2023)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from harness.model import Choice, Graph, PairEncoding


class RRWP(PairEncoding):
    """Channel k holds the chance p of walking from one node to the other in k steps, from k = 0.

    Departure: it holds log(1 + nodes · p), so that a linear bias can weigh a key by a power of p.
    GRIT passes p itself through a network.
    """

    display_name = "RRWP"
    full_space = {"steps": Choice(4, 8, 16)}

    def __init__(self, graph: Graph, steps: int = 4) -> None:
        super().__init__(graph)
        self.steps = steps

    def forward(self) -> Tensor:
        nodes, walk = self.graph.num_nodes, self.graph.adjacency("mean", edge_weights=True)
        chances = [torch.eye(nodes, device=self.graph.device)]
        for _ in range(self.steps - 1):
            chances.append(walk @ chances[-1])
        return torch.stack(chances).mul_(nodes).log1p_().permute(1, 2, 0)

    @classmethod
    def channels(cls, settings: Mapping[str, Any]) -> int:
        return settings["steps"]
