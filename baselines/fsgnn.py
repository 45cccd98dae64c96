"""FSGNN: soft selection among normalised hop features (Maurya et al. 2021)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import Choice, Graph, Linear, LogUniform, Model, Uniform, dropout, take_rows
from harness.model.layers import DenseLinear
from harness.model.walks import walk


class FSGNN(Model):
    """X, A^k X and (A + I)^k X each get a linear map, unit length and a softmax weight.

    As in the paper, the input maps, the selection weights and the classifier each have their own
    weight decay. The selection weights learn at `selection_lr`, or at `lr` if that is 0.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "dropout": Uniform(0.3, 0.8),
        "selection_decay": LogUniform(1e-5, 0.1),
        "classifier_decay": Choice(0.0, 1e-4, 1e-3),
    }
    full_space = {
        "hops": Choice(3, 8),
        "selection_decay": LogUniform(1e-5, 0.1, or_zero=True),
        "selection_lr": LogUniform(5e-3, 4e-2),
    }
    defaults = {"features": "row", "weight_decay": 1e-3}  # the authors' settings for Cora

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        hops: int = 3,
        dropout: float = 0.5,
        selection_decay: float = 0.1,
        classifier_decay: float = 0.0,
        selection_lr: float = 0.0,
    ) -> None:
        super().__init__(graph)
        self.rate, self.selection_decay = dropout, selection_decay
        self.classifier_decay, self.selection_lr = classifier_decay, selection_lr
        self.walks = [
            (graph.adjacency("gcn", loops), hop)
            for hop in range(1, hops + 1)
            for loops in (False, True)
        ]
        self.own = Linear(graph.num_features, width)
        self.maps = nn.ModuleList(Linear(graph.num_features, width) for _ in self.walks)
        self.selection = nn.Parameter(torch.ones(1 + len(self.walks)))
        self.classify = DenseLinear(len(self.selection) * width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        x = self.graph.x
        parts = [self.own(take_rows(x, nodes))]
        for (adjacency, hop), linear in zip(self.walks, self.maps, strict=True):
            assert isinstance(linear, Linear)
            parts.append(linear.shift(walk(adjacency, x @ linear.weight, hop, nodes)))
        h = F.normalize(torch.stack(parts, dim=1), dim=2) * self.selection.softmax(0)[:, None]
        return self.classify(dropout(h.flatten(1).relu(), self.rate, self.training))

    def parameter_groups(self) -> list[dict[str, Any]]:
        rate = {"lr": self.selection_lr} if self.selection_lr else {}
        return [
            {"params": [*self.own.parameters(), *self.maps.parameters()]},
            {"params": list(self.classify.parameters()), "weight_decay": self.classifier_decay},
            {"params": [self.selection], "weight_decay": self.selection_decay, **rate},
        ]

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return (settings["hops"] + 1) * super().memory(graph, settings)
