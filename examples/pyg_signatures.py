"""PyG modules that take `(data)`, or edge weights, need no change either."""

from torch import nn
from torch_geometric.nn import GCNConv

from harness.model import PyGModel


class WeightedNetwork(nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.conv = GCNConv(features, classes)

    def forward(self, x, edge_index, edge_weight):
        return self.conv(x, edge_index, edge_weight)


class DataNetwork(WeightedNetwork):
    def forward(self, data):
        return self.conv(data.x, data.edge_index, data.edge_weight)


class TakesWeights(PyGModel):
    def build(self, features, classes):
        return WeightedNetwork(features, classes)


class TakesData(PyGModel):
    def build(self, features, classes):
        return DataNetwork(features, classes)
