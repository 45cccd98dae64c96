"""The method of the example paper: it mixes a node's features with those of two hops."""

import torch
from torch import nn
from torch_geometric.nn import SimpleConv

from harness.model import Choice, PyGModel, Uniform


class Network(nn.Module):
    def __init__(self, features, classes, width, hops, dropout, own_features, layer_norm):
        super().__init__()
        self.hops, self.first_hop = hops, 0 if own_features else 1
        self.project, self.average = nn.Linear(features, width), SimpleConv("mean")
        joined = width * (hops + 1 - self.first_hop)
        norm = nn.LayerNorm(joined) if layer_norm else nn.Identity()
        self.classify = nn.Sequential(
            norm, nn.ReLU(), nn.Dropout(dropout), nn.Linear(joined, classes)
        )

    def forward(self, x, edge_index):
        by_hop = [self.project(x)]
        for _ in range(self.hops):
            by_hop.append(self.average(by_hop[-1], edge_index))
        return self.classify(torch.cat(by_hop[self.first_hop :], dim=1))


class HopMixer(PyGModel):
    space = {"width": Choice(16, 32, 64), "dropout": Uniform(0.0, 0.8)}

    def build(
        self, features, classes, width=32, hops=2, dropout=0.5, own_features=True, layer_norm=True
    ):
        return Network(features, classes, width, hops, dropout, own_features, layer_norm)
