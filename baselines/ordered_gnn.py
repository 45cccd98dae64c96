"""Ordered GNN: gates keep each hop's messages in its own run of columns (Song et al. 2023)."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.model import Choice, Graph, Linear, LogUniform, Model, Uniform, dropout, take_rows
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout

COLUMNS_A_GATE = 4


class OrderedGNN(Model):
    """h' = norm(g h + (1 - g) m), where m is the neighbours' mean and g rises with every layer.

    Each layer opens the gates further by cumsum(softmax(W [h, m])). `gate_decay` is the weight
    decay of the layers, and by default the network's.
    """

    revision = 1
    family = "Other GNNs"
    tensors_a_layer = 10
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "input_layers": Choice(1, 2),
        "dropout": Uniform(0.0, 0.7),
        "layer_dropout": Uniform(0.0, 0.5),
    }
    full_space = {
        "input_layers": Choice(1, 2, 3),
        "shared_gate": Choice(False, True),
        "self_loops": Choice(False, True),
        "gate_decay": LogUniform(1e-6, 0.05),
    }
    defaults = {"features": "row", "lr": 0.005}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 4,
        input_layers: int = 1,
        dropout: float = 0.3,
        layer_dropout: float = 0.1,
        shared_gate: bool = False,
        self_loops: bool = True,
        gate_decay: float | None = None,
    ) -> None:
        super().__init__(graph)
        if width % COLUMNS_A_GATE:
            raise ValueError(f"width {width} must be a multiple of {COLUMNS_A_GATE}")
        self.rate, self.layer_dropout, self.gate_decay = dropout, layer_dropout, gate_decay
        self.adjacency = graph.adjacency("mean", self_loops=self_loops)
        sizes = [graph.num_features, *[width] * (input_layers - 1)]
        self.embed = nn.ModuleList(
            nn.Sequential(Linear(size, width), nn.ReLU(), LayerNorm(width)) for size in sizes
        )
        self.gates = nn.ModuleList(
            Linear(2 * width, width // COLUMNS_A_GATE) for _ in range(1 if shared_gate else depth)
        )
        self.norms = nn.ModuleList(LayerNorm(width) for _ in range(depth))
        self.classify = Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h: Any = self.graph.x
        for layer in self.embed:
            h = layer(dropout(h, self.rate, self.training))
        kept = h.new_zeros(())
        for index, norm in enumerate(self.norms):
            h = fused_dropout(h, self.layer_dropout, self.training)
            heard, gate = self.adjacency @ h, self.gates[index % len(self.gates)]
            opened = gate(torch.cat([h, heard], dim=1)).softmax(dim=1).cumsum(dim=1)
            kept = kept + (1 - kept) * opened
            h = norm(torch.lerp(heard, h, kept.repeat_interleave(COLUMNS_A_GATE, dim=1)))
        return self.classify(dropout(take_rows(h, nodes), self.rate, self.training))

    def parameter_groups(self) -> list[dict[str, Any]]:
        decay = {} if self.gate_decay is None else {"weight_decay": self.gate_decay}
        return [
            {"params": [*self.embed.parameters(), *self.classify.parameters()]},
            {"params": [*self.gates.parameters(), *self.norms.parameters()], **decay},
        ]
