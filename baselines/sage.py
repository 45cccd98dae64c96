"""GraphSAGE with the mean aggregator (Hamilton et al. 2017)."""

from typing import Any

from torch import Tensor, nn

from harness.baselines.layers.classic import GNN_SPACE, ClassicModel
from harness.model import Choice, Graph, Linear, Matrix, SparseMatrix, take_rows
from harness.model.layers import is_widening, product


class SAGE(ClassicModel):
    """h_i' = W_own h_i + W_neighbours mean_j h_j + b.

    With `self_loops` the mean includes the node itself, as in Luo et al.'s code. Departures, both
    as in PyG's SAGEConv: whole neighbourhoods are used, not samples, and layer outputs are not
    scaled to unit length.
    """

    revision = 2
    tensors_a_layer = 6
    space = GNN_SPACE | {"self_loops": Choice(False, True)}
    defaults = {"features": "row"}

    def __init__(self, graph: Graph, self_loops: bool = False, **classic: Any) -> None:
        self.self_loops = self_loops
        super().__init__(graph, **classic)

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        return MeanLayer(self.graph.adjacency("mean", self.self_loops), inputs, outputs)

    def _apply_layer(self, index: int, h: Matrix, nodes: Tensor | None) -> Tensor:
        return self.layers[index](h, nodes, self.skips[index].weight if self.skips else None)


class MeanLayer(nn.Module):
    def __init__(self, adjacency: SparseMatrix, inputs: int, outputs: int) -> None:
        super().__init__()
        self.adjacency = adjacency
        self.own, self.neighbours = Linear(inputs, outputs), Linear(inputs, outputs, bias=False)

    def forward(self, h: Matrix, nodes: Tensor | None = None, skip: Tensor | None = None) -> Tensor:
        """A `skip` weight maps the node itself too, so one product serves both maps."""
        weight = self.own.weight if skip is None else self.own.weight + skip
        adjacency = take_rows(self.adjacency, nodes)
        own = product(take_rows(h, nodes), weight, self.own.bias)
        if isinstance(h, Tensor) and is_widening(self.neighbours.weight):
            return self.neighbours.added_to(own, adjacency @ h)
        return own.add_(adjacency @ self.neighbours(h))
