"""Label reuse: a network that also reads its neighbours' training labels."""

import torch
from torch.nn import functional as F

from harness.model import Linear, Model


class LabelReuse(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.from_features = Linear(graph.num_features, graph.num_classes)
        self.from_labels = Linear(graph.num_classes, graph.num_classes)

    def receive_labels(self, nodes, labels):
        self.known = torch.zeros(self.graph.num_nodes, self.graph.num_classes, device=nodes.device)
        self.known[nodes] = F.one_hot(labels, self.graph.num_classes).float()

    def forward(self, nodes):
        # The adjacency has no self-loops, so no node is shown its own label.
        heard = self.graph.adjacency("mean") @ self.known
        return (self.from_features(self.graph.x) + self.from_labels(heard))[nodes]
