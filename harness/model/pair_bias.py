"""Turns an encoding of node pairs into a learned bias for each head of attention."""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from harness.errors import InterfaceError
from harness.model.graph import Graph, is_ours
from harness.model.position import PairEncoding
from harness.model.space import Settings


class Channels(NamedTuple):
    """An encoding's values. If no pair has more than a single 1, `codes` say in which channel."""

    values: Tensor  # [channels, nodes, nodes]
    codes: Tensor | None = None  # [nodes, nodes], with the number of channels for none


class PairSource:
    """The row's encoding on one graph. One without parameters is computed once for that graph."""

    def __init__(self, graph: Graph, encoding: type[PairEncoding], settings: Settings) -> None:
        plain = graph.view(edges="undirected", features="raw")
        key: Any = encoding, tuple(settings.items())
        self.fixed = plain.cached(_fixed_channels, *key)
        self.learned = None if self.fixed else encoding(plain, **settings).to(graph.device)

    def channels(self) -> Channels:
        return self.fixed or Channels(_values_of(cast(PairEncoding, self.learned)))


class PairBias(nn.Module):
    """Gives [heads, nodes, nodes], to add to the scores of queries in rows and keys in columns.

    Each channel is scaled so that its usual value is 1. A flat start would drown a few marked pairs
    among thousands, so the first head starts with as much attention on them as on all others.
    """

    scales: Tensor

    def __init__(self, source: PairSource, heads: int) -> None:
        super().__init__()
        self.source = source
        with torch.no_grad():
            sizes = source.channels().values.abs()
        sums, squares = sizes.sum(dim=(1, 2)), torch.linalg.vector_norm(sizes, dim=(1, 2)).square()
        self.register_buffer("scales", torch.where(sums > 0, sums / squares, 0))
        shares = (self.scales * sums / sizes[0].numel()).clamp(1e-12, 1)
        overlap = torch.tensordot(self.scales, sizes, 1)
        start = -shares.log() * (sums > 0) * overlap.sum() / overlap.square().sum().clamp(min=1e-12)
        slopes = torch.arange(heads, 0, -1, device=start.device) / heads
        self.weight = nn.Parameter(slopes[:, None] * start)

    @property
    def codes(self) -> Tensor | None:
        return self.source.fixed.codes if self.source.fixed else None

    def by_channel(self) -> Tensor:
        """Return [heads, channels]: the bias for a value of 1."""
        return self.weight * self.scales

    def forward(self, nodes: Tensor | None = None) -> Tensor:
        """Return the rows of `nodes`, or all."""
        values = self.source.channels().values
        return torch.tensordot(self.by_channel(), values if nodes is None else values[:, nodes], 1)

    def at(self, keys: Tensor) -> Tensor:
        """Return [nodes, keys, heads]: each node's bias towards its own row of `keys`."""
        values = self.source.channels().values.take_along_dim(keys[None], dim=2)
        return values.permute(1, 2, 0) @ self.by_channel().T


def _fixed_channels(
    graph: Graph, encoding: type[PairEncoding], settings: tuple[tuple[str, Any], ...]
) -> Channels | None:
    """Return None if the encoding has something to learn."""
    built = encoding(graph if is_ours(encoding) else graph.isolated(), **dict(settings))
    if any(weight.requires_grad for weight in built.parameters()):
        return None
    values = _values_of(built.to(graph.device).eval()).contiguous()
    largest, codes = values.max(dim=0)
    is_one_hot = len(values) < 255 and bool((values == values.bool()).all())
    if not (is_one_hot and torch.equal(values.sum(dim=0), largest)):
        return Channels(values)
    return Channels(values, torch.where(largest > 0, codes, len(values)).to(torch.uint8))


def _values_of(encoding: PairEncoding) -> Tensor:
    name = type(encoding).__name__
    if not hasattr(encoding, "graph"):
        raise InterfaceError(f"the constructor of {name} must call super().__init__(graph)")
    values, nodes = encoding(), encoding.graph.num_nodes
    shape = tuple(getattr(values, "shape", ()))
    if len(shape) != 3 or shape[:2] != (nodes, nodes) or not shape[2]:
        raise InterfaceError(
            f"forward of {name} returned the shape {shape}; return ({nodes}, {nodes}, channels)"
        )
    values = torch.as_tensor(values, device=encoding.graph.device).to_dense().float()
    if not values.isfinite().all():
        raise InterfaceError(
            f"forward of {name} returned numbers that are not finite; give 0 to a pair that no "
            "path joins"
        )
    return values.permute(2, 0, 1)
