import torch

from harness.model import Choice, NodeEncoding


class PageRank(NodeEncoding):
    space = {"damping": Choice(0.5, 0.85, 0.95)}
    citation = "Page et al. 1999. The PageRank citation ranking"

    def __init__(self, graph, damping=0.85):
        super().__init__(graph)
        self.damping = damping

    def forward(self):  # a row for each node
        walk = self.graph.adjacency("mean").T
        rank = torch.ones(self.graph.num_nodes, 1, device=self.graph.device)
        for _ in range(50):
            rank = self.damping * (walk @ rank) + 1 - self.damping
        return rank.log()
