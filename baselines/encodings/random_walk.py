"""Node: the chance that a random walk is back after 1, 2, ... steps (Dwivedi et al. 2022)."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from harness.model import Choice, Graph, NodeEncoding
from harness.model.encodings import PROBES, return_probabilities


class RandomWalk(NodeEncoding):
    """Departure: each column is standardised, as the batch norm of GraphGPS's version does.

    The chances fall by orders of magnitude with the number of steps. On a graph with more nodes
    than `probes` they are estimated, since exact ones take time in the square of the nodes.
    """

    revision = 2
    display_name = "Random walk"
    space = {"steps": Choice(8, 16)}

    def __init__(self, graph: Graph, steps: int = 16, probes: int = PROBES) -> None:
        super().__init__(graph)
        self.steps, self.probes = steps, probes

    def forward(self) -> Tensor:
        chances = return_probabilities(self.graph, self.steps, self.probes)
        mean = self.graph.fitted("mean", lambda: chances.mean(0))
        # The floor keeps a column that is constant but for rounding from becoming noise.
        return (chances - mean) / self.graph.fitted("deviation", lambda: chances.std(0)).clamp(
            min=1e-6
        )

    @classmethod
    def approximation(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        if graph.num_nodes <= (probes := settings["probes"]):
            return None
        return f"return probabilities estimated from {probes:,} random probes, not exact"
