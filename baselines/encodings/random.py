"""Node: a control of random numbers, which tell nodes apart and say nothing of the graph."""

import torch
from torch import Tensor

from harness.model import Choice, Graph, NodeEncoding


class Random(NodeEncoding):
    """One draw serves every split and backbone."""

    revision = 1
    reads_edges = False
    display_name = "Random"
    space = {"count": Choice(8, 16, 64)}

    def __init__(self, graph: Graph, count: int = 16) -> None:
        super().__init__(graph)
        self.count = count

    def forward(self) -> Tensor:
        shape = self.graph.num_nodes, self.count
        return self.graph.fitted("random numbers", lambda: torch.randn(shape), by_node=True)
