"""A network's last layer need compute only the rows that are read."""

from torch import Tensor, nn

from harness.model import take_rows


class LastRows:
    """Which rows each layer computes, to give `nodes`. None stands for all.

    Batch norm needs every row while it trains.
    """

    def __init__(self, layers: nn.ModuleList, nodes: Tensor | None, may_skip: bool = True) -> None:
        last = list(layers)[-1:]
        parts = (part for layer in last for part in layer.modules())
        needs_all = any(isinstance(part, nn.BatchNorm1d) and part.training for part in parts)
        self._nodes = nodes
        self._is_cut = may_skip and bool(last) and not needs_all
        self.by_layer: list[Tensor | None] = [None] * len(layers)
        if self._is_cut:
            self.by_layer[-1] = nodes

    def taken_from(self, output: Tensor) -> Tensor:
        """The rows of `nodes`, from the last layer's output."""
        return output if self._is_cut else take_rows(output, self._nodes)
