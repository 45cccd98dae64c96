"""Neural sheaf diffusion with diagonal restriction maps, or Diag-NSD (Bodnar et al. 2022)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness.model import Choice, Graph, Linear, LogUniform, Model, Uniform, dropout, take_rows
from harness.model.space import DEPTHS
from harness.ops.edges import aggregate, edge_sums
from harness.ops.elu import elu
from harness.ops.masks import fused_dropout


class SheafDiffusion(Model):
    """X' = (1 + ε) X - ELU(Δ W_1 X W_2), where Δ is the normalised Laplacian of a learned sheaf.

    A node holds `stalk` rows of `width` columns. With `fixed_row` it holds one more, whose
    Laplacian is the signless one of the graph itself. `map_decay` is the weight decay of the maps.
    """

    revision = 1
    family = "Other GNNs"
    space = {
        "width": Choice(8, 16, 32, 64, 128),
        "depth": DEPTHS,
        "stalk": Choice(1, 2, 4),
        "fixed_row": Choice(False, True),
        "dropout": Uniform(0.0, 0.8),
        "input_dropout": Uniform(0.0, 0.8),
        "edges": Choice("undirected"),
    }
    full_space = {
        "stalk": Choice(1, 2, 3, 4, 5),
        "second_linear": Choice(False, True),
        "map_decay": LogUniform(1e-6, 1e-2),
    }
    defaults = {"features": "row", "lr": 0.02}

    def __init__(
        self,
        graph: Graph,
        width: int = 16,
        depth: int = 2,
        stalk: int = 2,
        fixed_row: bool = True,
        dropout: float = 0.5,
        input_dropout: float = 0.2,
        second_linear: bool = False,
        map_decay: float | None = None,
    ) -> None:
        super().__init__(graph)
        self.rate, self.input_dropout, self.map_decay = dropout, input_dropout, map_decay
        size = (stalk + fixed_row) * width
        self.project = Linear(graph.num_features, size)
        self.second = Linear(size, size) if second_linear else nn.Identity()
        self.maps = nn.ModuleList(Linear(2 * size, stalk, bias=False) for _ in range(depth))
        self.layers = nn.ModuleList(Diffusion(graph, stalk, fixed_row, width) for _ in range(depth))
        self.classify = Linear(size, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = elu(self.project(dropout(self.graph.x, self.input_dropout, self.training)))
        h = self.second(fused_dropout(h, self.rate, self.training))
        for index, (maps, layer) in enumerate(zip(self.maps, self.layers, strict=True)):
            assert isinstance(maps, Linear)
            for_maps = fused_dropout(h, self.rate, self.training) if index else h
            own, other = (for_maps @ half for half in maps.weight.chunk(2))
            h = layer(h, fused_dropout(h, self.rate, self.training), own, other)
        return self.classify(take_rows(h, nodes))

    def parameter_groups(self) -> list[dict[str, Any]]:
        rest = nn.ModuleList([self.project, self.second, self.layers, self.classify])
        decay = {} if self.map_decay is None else {"weight_decay": self.map_decay}
        return [{"params": rest.parameters()}, {"params": self.maps.parameters(), **decay}]

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        rows = settings["stalk"] + settings["fixed_row"]
        return rows * (super().memory(graph, settings) + 40.0 * graph.num_edges * settings["depth"])


class Diffusion(nn.Module):
    def __init__(self, graph: Graph, stalk: int, fixed_row: bool, width: int) -> None:
        super().__init__()
        self.pattern = graph.view(edges="undirected").adjacency().pattern
        self.fixed_row = fixed_row
        self.mix_rows = nn.Parameter(torch.eye(stalk + fixed_row))
        self.mix_columns = nn.Parameter(nn.init.orthogonal_(torch.empty(width, width)))
        self.epsilon = nn.Parameter(torch.zeros(stalk + fixed_row, 1))

    def forward(self, h: Tensor, dropped: Tensor, own: Tensor, other: Tensor) -> Tensor:
        """Node i's map to its edge with j is tanh(own[i] + other[j])."""
        near = edge_sums(self.pattern, own, other).tanh()
        far = edge_sums(self.pattern, other, own).tanh()
        if self.fixed_row:
            ones = near.new_ones(1, near.shape[1])
            near, far = torch.cat([near, ones]), torch.cat([far, -ones])
        shape = len(h), len(self.mix_rows), len(self.mix_columns)
        degrees = aggregate(self.pattern, near.square(), h.new_ones(*shape[:2], 1))
        scale = (degrees + 1).rsqrt()
        x = scale * (dropped @ torch.kron(self.mix_rows, self.mix_columns)).view(shape)
        diffused = scale * (degrees * x - aggregate(self.pattern, near * far, x))
        return ((1 + self.epsilon.tanh()) * h.view(shape) - elu(diffused)).flatten(1)
