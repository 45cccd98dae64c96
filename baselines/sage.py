"""GraphSAGE with the mean aggregator (Hamilton et al. 2017)."""

from torch import Tensor, nn

from harness.baselines.layers.classic import GNN_SPACE, ClassicModel
from harness.model import Graph, Linear, Matrix, take_rows


class SAGE(ClassicModel):
    """h_i' = W_own h_i + W_neighbours mean_j h_j + b.

    Departures, both as in PyG's SAGEConv: whole neighbourhoods are used, not samples, and layer
    outputs are not scaled to unit length.
    """

    revision = 1
    citation = (
        "Hamilton et al. 2017. Inductive representation learning on large graphs. arXiv:1706.02216"
    )
    # W_own is a residual connection already.
    space = {name: values for name, values in GNN_SPACE.items() if name != "residual"}
    defaults = {"features": "row"}

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        return MeanLayer(self.graph, inputs, outputs)


class MeanLayer(nn.Module):
    def __init__(self, graph: Graph, inputs: int, outputs: int) -> None:
        super().__init__()
        self.adjacency = graph.adjacency("mean")
        self.own, self.neighbours = Linear(inputs, outputs), Linear(inputs, outputs, bias=False)

    def forward(self, h: Matrix, nodes: Tensor | None = None) -> Tensor:
        heard = take_rows(self.adjacency, nodes) @ self.neighbours(h)
        return self.own(take_rows(h, nodes)).add_(heard)
