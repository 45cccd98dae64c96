"""A model with its own loss, optimiser and schedule, and with integer and conditional ranges."""

import torch
from torch.nn import functional as F
from torch_geometric.nn import GAT, GraphSAGE

from harness.model import Choice, Integer, PyGModel, When


class Annealed(PyGModel):
    space = {
        "depth": Integer(1, 3),
        "layer": Choice("sage", "gat"),
        "heads": When("layer", "gat", Choice(1, 4)),
    }
    try_first = [{"layer": "gat", "heads": 4, "lr": 0.005}]

    def build(self, features, classes, depth=2, layer="sage", heads=1):
        if layer == "gat":
            return GAT(features, 16, depth, classes, heads=heads)
        return GraphSAGE(features, 16, depth, classes)

    def training_loss(self, nodes, labels):
        return F.cross_entropy(self(nodes), labels, label_smoothing=0.1)

    def build_optimiser(self, lr, weight_decay):
        return torch.optim.AdamW(self.parameters(), lr, weight_decay=weight_decay)

    def build_schedule(self, optimiser):
        return torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 500)
