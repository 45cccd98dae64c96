"""One shell for the classic networks, with the options that make them strong (Luo et al. 2024)."""

from itertools import pairwise
from typing import Literal, cast

from torch import Tensor, nn

from harness.baselines.layers.last_rows import LastRows
from harness.model import Choice, Graph, Linear, Matrix, Model, Uniform, dropout, take_rows
from harness.model.space import DEPTHS, WIDTHS, Space
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout
from harness.ops.norms import norm_dropout

Norm = Literal["none", "layer", "batch"]
Activation = Literal["relu", "elu"]

CLASSIC_SPACE: Space = {
    "width": WIDTHS,
    "depth": DEPTHS,
    "dropout": Uniform(0.0, 0.8),
    "input_dropout": Uniform(0.0, 0.8),
    "residual": Choice(False, True),
    "norm": Choice("none", "layer", "batch"),
}
GNN_SPACE = CLASSIC_SPACE | {"classifier": Choice(False, True), "projection": Choice(False, True)}


class ClassicModel(Model):
    """Each layer is activation(norm(layer(h) + h W)); the last gives the logits, for `nodes` only.

    With `classifier` a linear map gives the logits instead, and with `projection` one comes before
    the first layer. Subclasses define `layer`, a module called as `layer(h, nodes)`.
    """

    family = "Classic"
    # Whether a layer draws random numbers, which would then depend on the rows that it computes.
    layers_draw = False

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.5,
        residual: bool = False,
        norm: Norm = "none",
        activation: Activation = "relu",
        classifier: bool = False,
        projection: bool = False,
    ) -> None:
        super().__init__(graph)
        self.rate, self.input_dropout = dropout, input_dropout
        self.activation = activation
        self.project = Linear(graph.num_features, width) if projection else None
        self.classify = Linear(width, graph.num_classes) if classifier else None
        hidden = depth if classifier else depth - 1
        first = width if projection else graph.num_features
        sizes = list(pairwise([first, *[width] * hidden, graph.num_classes]))[:depth]
        self.layers = nn.ModuleList(
            self.layer(*size, last=index == hidden) for index, size in enumerate(sizes)
        )
        self.skips = nn.ModuleList(Linear(*size, bias=False) for size in sizes if residual)
        norm_type = {"none": nn.Identity, "layer": LayerNorm, "batch": nn.BatchNorm1d}[norm]
        self.norms = nn.ModuleList(norm_type(width) for _ in range(hidden))

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        raise NotImplementedError

    def forward(self, nodes: Tensor) -> Tensor:
        return self.run_layers(self.graph.x, nodes)

    def run_layers(self, h: Matrix, nodes: Tensor | None) -> Tensor:
        h = dropout(h, self.input_dropout, self.training)
        if self.project is not None:
            h = fused_dropout(self.project(h), self.rate, self.training)
        may_skip_rows = self.classify is not None and not (self.training and self.layers_draw)
        last = LastRows(self.norms, nodes, may_skip_rows)
        for index, (norm, rows) in enumerate(zip(self.norms, last.by_layer, strict=True)):
            h = self._apply_layer(index, h, rows)
            h = norm_dropout(h, norm, self.activation, self.rate, self.training, rows)
        if self.classify is not None:
            return self.classify(last.taken_from(cast(Tensor, h)))
        return self._apply_layer(-1, h, nodes)

    def _apply_layer(self, index: int, h: Matrix, nodes: Tensor | None) -> Tensor:
        output = self.layers[index](h, nodes)
        if not self.skips:
            return output
        return cast(Linear, self.skips[index]).added_to(output, take_rows(h, nodes))
