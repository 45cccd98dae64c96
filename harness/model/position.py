"""The three kinds of position encoding. docs/own-encoding.md shows how to write one."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from harness.errors import InterfaceError
from harness.model.graph import Graph
from harness.model.plug_in import PlugIn


class Encoding(PlugIn, nn.Module):
    """This class itself encodes nothing. Subclass NodeEncoding, TokenEncoding or PairEncoding."""

    def penalty(self) -> Tensor | float:
        """Return a term to add to the loss of the latest training pass."""
        return 0.0

    @classmethod
    def approximation(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        """Say how it approximates the published encoding here. Tables print it as a footnote."""
        return None


class NodeEncoding(Encoding):
    """A vector for each node, which the backbone gets as further feature columns.

    One with parameters is trained with the backbone. One without is computed once for a graph.
    It also has the setting `strength`: the size of its columns beside the features' own.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph

    def forward(self) -> Tensor:
        """Return a row of numbers for each node."""
        raise InterfaceError(f"{type(self).__name__} must define forward(self)")


class TokenEncoding(Encoding):
    """Marks the hop of each of a node's tokens. Token 0 is the node's own."""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()

    def forward(self, tokens: Tensor) -> Tensor:
        """Take and return a tensor of the shape [tokens, nodes, width]."""
        raise InterfaceError(f"{type(self).__name__} must define forward(self, tokens)")


class PairEncoding(Encoding):
    """Numbers for each pair of nodes, from which the backbone learns a bias for each head.

    One with parameters is trained with the backbone. One without is computed once for a graph.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph

    def forward(self) -> Tensor:
        """Return [nodes, nodes, channels], dense or sparse, with the attending node first."""
        raise InterfaceError(f"{type(self).__name__} must define forward(self)")

    @classmethod
    def channels(cls, settings: Mapping[str, Any]) -> int:
        """Return about how many channels there are, for the estimate of memory."""
        return 8

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return 3 * 4.0 * graph.num_nodes**2 * cls.channels(settings)
