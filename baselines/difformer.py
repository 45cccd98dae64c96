"""DIFFormer: diffusion among all nodes by linear attention, beside a GCN (Wu et al. 2023)."""

from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.layers.last_rows import LastRows
from harness.baselines.layers.linear_attention import linear_attention
from harness.model import Choice, Graph, Linear, Model, Uniform, take_rows
from harness.model.layers import DenseLinear
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout


class DIFFormer(Model):
    """DIFFormer-s with one head: weights ∝ 1 + q_i · k_j, with Q and K of unit Frobenius norm.

    A layer is LN((1 - alpha) H + alpha (attention + Â) V). With a `graph_weight` the two are mixed
    by it, and at 0 the edges go unused.
    """

    revision = 1
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "graph_weight": Choice(None, 0.0, 0.8),
        "norm": Choice(True, False),
        "value_map": Choice(False, True),
        "dropout": Uniform(0.0, 0.7),
    }
    full_space = {"alpha": Choice(0.5, 1.0), "graph_weight": Choice(None, 0.0, 0.5, 0.7, 0.8)}
    defaults = {"lr": 0.005, "weight_decay": 1e-3}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        depth: int = 2,
        alpha: float = 0.5,
        graph_weight: float | None = None,
        norm: bool = True,
        value_map: bool = False,
        dropout: float = 0.2,
    ) -> None:
        super().__init__(graph)
        self.alpha, self.rate, self.value_map = alpha, dropout, value_map
        self.shares = (1.0, 1.0) if graph_weight is None else (1 - graph_weight, graph_weight)
        self.adjacency = graph.adjacency("gcn", self_loops=True, edge_weights=True)
        self.project = Linear(graph.num_features, width)
        self.maps = nn.ModuleList(DenseLinear(width, (2 + value_map) * width) for _ in range(depth))
        norm_type = LayerNorm if norm else nn.Identity
        self.first_norm = norm_type(width)
        self.norms = nn.ModuleList(norm_type(width) for _ in range(depth))
        self.classify = nn.Linear(width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h, last = self.first_norm(self.project(self.graph.x)), LastRows(self.norms, nodes)
        h = fused_dropout(h, self.rate, self.training, relu=True)
        of_attention, of_edges = (self.alpha * share for share in self.shares)
        for maps, norm, rows in zip(self.maps, self.norms, last.by_layer, strict=True):
            assert isinstance(maps, nn.Linear)
            own = take_rows(h, rows)
            mixed = (1 - self.alpha) * own
            mixed.add_(linear_attention(h, own, maps, from_mean=True), alpha=of_attention)
            if of_edges:
                mixed.add_(take_rows(self.adjacency, rows) @ self._value(maps, h), alpha=of_edges)
            h = fused_dropout(norm(mixed), self.rate, self.training, rows=rows)
        return self.classify(last.taken_from(h))

    def _value(self, maps: nn.Linear, h: Tensor) -> Tensor:
        start = 2 * h.shape[1]
        return F.linear(h, maps.weight[start:], maps.bias[start:]) if self.value_map else h
