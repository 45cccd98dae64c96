"""GRIT: attention that updates a vector for each pair, from random walks (Ma et al. 2023)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines.layers.last_rows import LastRows
from harness.model import Choice, Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.layers import DenseLinear, require_whole_heads
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.masks import fused_dropout

LARGEST_SCORE = 5
# With a vector for each pair, all pairs cost as much here as `keys` do on 5,000 nodes.
EXACT_UP_TO = 300
# Every node's walks cross the whole graph, which takes minutes at this size.
MOST_NODES = 25_000
WALKS_AT_ONCE = 256


class GRIT(Model):
    """A pair's e = ReLU(signed_sqrt((q_i + k_j) E_w) + E_b) gives its score, and joins its value.

    E comes from the pair's chances of walking from i to j in 0 to `steps` - 1 steps, or from the
    row's pair encoding. With `returns`, a node's own chances are added to its features. Above 300
    nodes, unless `exact`, a node attends to the `keys` nodes that its walks reach most.
    """

    revision = 1
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "dropout": Uniform(0.0, 0.7),
        "input_dropout": Uniform(0.0, 0.8),
    }
    full_space = {
        "heads": Choice(1, 2, 4, 8),
        "steps": Choice(4, 8, 16, 32),
        "keys": Choice(16, 32, 64),
        "attention_dropout": Uniform(0.0, 0.5),
    }
    without_encoding = {"returns": False}  # only a pair encoding replaces the walks

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        heads: int = 2,
        steps: int = 8,
        dropout: float = 0.2,
        input_dropout: float = 0.5,
        attention_dropout: float = 0.2,
        returns: bool = True,
        keys: int = 16,
        exact: bool = False,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.input_dropout = input_dropout
        self.keys, self.walks = graph.cached(_walks, steps, _key_count(graph, keys, exact))
        self.log_degrees = graph.adjacency().pattern.offsets.diff()[:, None].log1p()
        self.project = Linear(graph.num_features, width)
        self.from_returns = Linear(steps, width, bias=False) if returns else None
        self.pairs = graph.pair_bias(width)
        self.from_walks = None if self.pairs else DenseLinear(steps, width, bias=False)
        self.layers = nn.ModuleList(
            Layer(width, heads, dropout, attention_dropout, is_last=number == depth)
            for number in range(1, depth + 1)
        )
        self.classify = Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(dropout(self.graph.x, self.input_dropout, self.training))
        if self.from_returns is not None:
            h = h + self.from_returns(self.walks[:, 0])
        pairs = self.from_walks(self.walks) if self.from_walks else self.pairs.at(self.keys)
        last = LastRows(self.layers, nodes)
        for layer, rows in zip(self.layers, last.by_layer, strict=True):
            h, pairs = layer(h, pairs, self.keys, self.log_degrees, rows)
        return self.classify(last.taken_from(h))

    def approximation(self) -> str | None:
        nodes, keys = self.keys.shape
        return None if keys == nodes else f"attention to the {keys} nearest nodes, not exact"

    @classmethod
    def declines(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        if graph.num_nodes > MOST_NODES:
            return f"it needs every node's walks, which we compute for up to {MOST_NODES:,} nodes"
        return None

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        pairs = graph.num_nodes * _key_count(graph, settings["keys"], settings["exact"])
        by_pair = 16 * settings["width"] * settings["depth"] + settings["steps"]
        return super().memory(graph, settings) + 4.0 * pairs * by_pair


class Layer(nn.Module):
    def __init__(
        self, width: int, heads: int, rate: float, attention_rate: float, is_last: bool
    ) -> None:
        super().__init__()
        self.rate, self.attention_rate = rate, attention_rate
        self.query = DenseLinear(width, width)
        self.key, self.value = (DenseLinear(width, width, bias=False) for _ in range(2))
        self.pair_scale, self.pair_shift = DenseLinear(width, width), DenseLinear(width, width)
        for linear in (self.query, self.key, self.value, self.pair_scale, self.pair_shift):
            nn.init.xavier_normal_(linear.weight)
        self.scorer = _xavier(heads, width // heads, 1)
        self.pair_value = _xavier(heads, width // heads, width // heads)
        self.degree_scales = _xavier(2, width)
        self.mix, self.norm = DenseLinear(width, width), nn.BatchNorm1d(width)
        self.expand, self.shrink = DenseLinear(width, 2 * width), DenseLinear(2 * width, width)
        self.feed_norm = nn.BatchNorm1d(width)
        self.pair_mix = None if is_last else DenseLinear(width, width)
        self.pair_norm = nn.Identity() if is_last else nn.BatchNorm1d(width)

    def forward(
        self, h: Tensor, pairs: Tensor, keys: Tensor, log_degrees: Tensor, rows: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """`pairs` is [nodes, keys, width], and `keys` says which node each pair's second one is."""
        own, pairs, keys, log_degrees = (take_rows(x, rows) for x in (h, pairs, keys, log_degrees))
        key, value = (
            each(h).index_select(0, keys.flatten()).view_as(pairs)
            for each in (self.key, self.value)
        )
        products = (self.query(own)[:, None] + key) * self.pair_scale(pairs)
        updates = (signed_root(products) + self.pair_shift(pairs)).relu()
        attended = fused_dropout(self._attend(updates, value), self.rate, self.training)
        plain, by_degree = self.degree_scales
        h = self.norm(own + self.mix(attended * (plain + by_degree * log_degrees)))
        hidden = fused_dropout(self.expand(h), self.rate, self.training, relu=True)
        if self.pair_mix is not None:
            changes = self.pair_mix(fused_dropout(updates.flatten(0, 1), self.rate, self.training))
            pairs = self.pair_norm(pairs.flatten(0, 1) + changes).view_as(pairs)
        return self.feed_norm(h + self.shrink(hidden)), pairs

    def _attend(self, updates: Tensor, values: Tensor) -> Tensor:
        scores = (updates @ torch.block_diag(*self.scorer)).mT.clamp(-LARGEST_SCORE, LARGEST_SCORE)
        shares = dropout(scores.softmax(dim=2), self.attention_rate, self.training)
        # Every head weighs all columns, and keeps its own: one product is faster than many small.
        by_head = (shares @ x for x in (values, updates))
        heard, of_pairs = (x.unflatten(2, (len(self.scorer), -1)) for x in by_head)
        heard, of_pairs = (x.diagonal(dim1=1, dim2=2).mT.flatten(1) for x in (heard, of_pairs))
        return heard + of_pairs @ torch.block_diag(*self.pair_value)


class _SignedRoot(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        roots = x.abs().sqrt_()
        context.save_for_backward(roots)
        return roots.copysign(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        # The slope at 0 is taken as 0, as by the authors' ReLUs.
        return context.saved_tensors[0].reciprocal().nan_to_num_(posinf=0).mul_(gradient).mul_(0.5)


signed_root = _SignedRoot.apply


def _xavier(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(shape)))


def _key_count(graph: Graph, keys: int, exact: bool) -> int:
    is_exact = exact or graph.num_nodes <= EXACT_UP_TO
    return graph.num_nodes if is_exact else min(keys, graph.num_nodes)


def _walks(graph: Graph, steps: int, count: int) -> tuple[Tensor, Tensor]:
    """Return each node's keys, itself first, and its chances of being at each after each step."""
    step, keys, walks = graph.adjacency("mean", edge_weights=True).T, [], []
    nodes = torch.arange(graph.num_nodes, device=graph.device)
    for starts in nodes.split(WALKS_AT_ONCE):
        chances = [(nodes[:, None] == starts).float()]
        for _ in range(steps - 1):
            chances.append(step @ chances[-1])
        by_start = torch.stack(chances, dim=2).transpose(0, 1)
        closeness = by_start.sum(dim=2) + steps * by_start[..., 0]
        keys.append(closeness.topk(count).indices)
        walks.append(by_start.take_along_dim(keys[-1][..., None], dim=1))
    return torch.cat(keys), torch.cat(walks)
