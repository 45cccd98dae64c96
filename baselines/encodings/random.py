"""Node: a control of random numbers, which tell nodes apart and say nothing of the graph."""

import torch
from torch import Tensor

from harness.model import Choice, Graph, NodeEncoding


class Random(NodeEncoding):
    """One draw serves every split and backbone."""

    revision = 1
    display_name = "Random"
    space = {"count": Choice(8, 16, 64)}

    def __init__(self, graph: Graph, count: int = 16) -> None:
        super().__init__(graph)
        self.count = count

    def forward(self) -> Tensor:
        return torch.randn(self.graph.num_nodes, self.count)
