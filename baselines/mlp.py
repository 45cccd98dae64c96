"""Multilayer perceptron: the features alone, as a control for what the graph adds."""

from torch import Tensor, nn

from harness.baselines.layers.classic import CLASSIC_SPACE, ClassicModel
from harness.model import Choice, Linear, Matrix, take_rows


class MLP(ClassicModel):
    revision = 1
    tensors_a_layer = 3
    reads_edges = False
    space = CLASSIC_SPACE | {"edges": Choice("undirected")}

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        return _Dense(inputs, outputs)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.run_layers(take_rows(self.graph.x, nodes), None)


class _Dense(Linear):
    def forward(self, x: Matrix, nodes: None = None) -> Tensor:
        return super().forward(x)
