"""A pre-norm transformer layer over nodes, whose attention the model supplies."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

from harness.model import Choice, Uniform, take_rows
from harness.model.layers import DenseLinear
from harness.model.space import DEPTHS, WIDTHS, Space
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]

TRANSFORMER_SPACE: Space = {
    "width": WIDTHS,
    "depth": DEPTHS,
    "heads": Choice(1, 2, 4),
    "dropout": Uniform(0.0, 0.7),
    "input_dropout": Uniform(0.0, 0.8),
}
TRANSFORMER_FULL_SPACE: Space = {
    "width": Choice(96, *WIDTHS.values),
    "heads": Choice(1, 2, 4, 8),
}


class TransformerLayer(nn.Module):
    """h += attend(norm(h)), then h += feed_forward(norm(h)) with a hidden width of `width`."""

    def __init__(self, width: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.attention_norm, self.feed_norm = LayerNorm(width), LayerNorm(width)
        self.project, self.mix = DenseLinear(width, 3 * width), DenseLinear(width, width)
        self.expand, self.shrink = DenseLinear(width, width), DenseLinear(width, width)

    def forward(self, h: Tensor, attend: Attend, nodes: Tensor | None = None) -> Tensor:
        """`attend(queries, keys, values)` must return the rows of `nodes`."""
        attended = attend(*self.project(self.attention_norm(h)).chunk(3, dim=1))
        h = fused_dropout(
            self.mix(attended), self.rate, self.training, residual=take_rows(h, nodes)
        )
        hidden = F.gelu(self.expand(self.feed_norm(h)))
        return fused_dropout(self.shrink(hidden), self.rate, self.training, residual=h)
