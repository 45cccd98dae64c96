"""Graph convolutional network (Kipf and Welling 2017)."""

from torch import nn

from harness.baselines.layers.classic import GNN_SPACE, ClassicModel
from harness.baselines.layers.convolution import Convolution


class GCN(ClassicModel):
    """H' = D^-1/2 (A + I) D^-1/2 H W + b, with D the row sums of A + I."""

    revision = 1
    tensors_a_layer = 6
    space = GNN_SPACE
    defaults = {"width": 16, "features": "row"}

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        layer = Convolution(self.graph, inputs, outputs)
        if self.classify is not None:  # Luo et al.'s form, which starts as PyG's layer does
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
        return layer
