"""NodeFormer: all-pairs attention by a kernelised Gumbel-softmax (Wu et al. 2022)."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines.layers.kernel_attention import kernel_attention
from harness.baselines.layers.last_rows import LastRows
from harness.model import Choice, Graph, Linear, LogUniform, Model, Uniform, take_rows
from harness.model.hops import Shell, aggregate_shell, aggregator, shell_entries
from harness.model.layers import DenseLinear
from harness.model.space import DEPTHS, WIDTHS
from harness.ops.devices import is_host
from harness.ops.edges import edge_products
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout

TEMPERATURE = 0.25
GUMBEL_SAMPLES = 10
SMALLEST_FEATURE = 1e-6


class NodeFormer(Model):
    """Random features approximate softmax attention. Edges enter as a relational bias and a loss.

    Departure: evaluation uses one fixed draw of the random features, so that it is repeatable.
    """

    revision = 1
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "depth": DEPTHS,
        "heads": Choice(1, 2),
        "hops": Choice(1, 2),
        "edge_loss": LogUniform(0.01, 1.0),
        "dropout": Uniform(0.0, 0.7),
    }
    full_space = {"heads": Choice(1, 2, 4)}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        heads: int = 1,
        hops: int = 1,
        random_features: int = 30,
        edge_loss: float = 0.1,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(graph)
        self.edge_loss, self.rate = edge_loss, dropout
        self.embed = nn.Sequential(Linear(graph.num_features, width), LayerNorm(width), nn.ELU())
        self.layers = nn.ModuleList(
            KernelLayer(graph, width, heads, hops, random_features) for _ in range(depth)
        )
        self.classify = nn.Linear(width, graph.num_classes)
        self._likelihoods: list[Tensor] = []

    def forward(self, nodes: Tensor) -> Tensor:
        h = fused_dropout(self.embed(self.graph.x), self.rate, self.training)
        self._likelihoods, last = [], LastRows(self.layers, nodes)
        for layer, rows in zip(self.layers, last.by_layer, strict=True):
            h = fused_dropout(
                layer(h, self._likelihoods, rows), self.rate, self.training, rows=rows
            )
        return self.classify(last.taken_from(h))

    def penalty(self) -> Tensor | float:
        return -self.edge_loss * torch.stack(self._likelihoods).mean()

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        sampled = 48.0 * graph.num_nodes * (GUMBEL_SAMPLES + settings["random_features"])
        per_head = super().memory(graph, settings) + settings["depth"] * sampled
        return settings["heads"] * per_head + 32 * shell_entries(graph, settings["hops"])


class KernelLayer(nn.Module):
    directions: Tensor

    def __init__(self, graph: Graph, width: int, heads: int, hops: int, features: int) -> None:
        super().__init__()
        self.heads, self.pattern = heads, graph.adjacency(self_loops=True).pattern
        self.relations = [graph.cached(_within, hop) for hop in range(1, hops + 1)]
        self.project = DenseLinear(width, 3 * heads * width)
        self.mix, self.norm = DenseLinear(heads * width, width), LayerNorm(width)
        self.relation_bias = nn.Parameter(torch.full((hops, heads, 1), 0.1))
        self.register_buffer("directions", orthogonal_gaussians(features, width, graph.device))

    def forward(self, h: Tensor, likelihoods: list[Tensor], rows: Tensor | None = None) -> Tensor:
        """In training, also append the mean log-likelihood of the edges to `likelihoods`."""
        query, key, value = self.project(h).unflatten(1, (3, self.heads, -1)).unbind(1)
        directions = self.directions
        if self.training:
            directions = orthogonal_gaussians(len(directions), h.shape[1], h.device)
        key = _features(key, directions, (0, 2))
        if self.training:
            query = _features(query, directions, (2,))
            likelihoods.append(self._edge_likelihood(query, key))
            query = take_rows(query, rows)
            gumbels = -key.new_empty(len(h), self.heads, GUMBEL_SAMPLES).exponential_().log()
            noise = (gumbels / TEMPERATURE).softmax(dim=0)  # the scale cancels in the ratio
        else:
            query = _features(take_rows(query, rows), directions, (2,))
            noise = key.new_ones(len(h), self.heads, 1)
        attended = kernel_attention(query, key, value, noise).contiguous()
        value = value.flatten(1).contiguous()
        for bias, relation in zip(self.relation_bias, self.relations, strict=True):
            heard = aggregate_shell(relation, value, rows).view_as(attended)
            attended = torch.addcmul(attended, bias.sigmoid(), heard)
        return self.norm(take_rows(h, rows) + self.mix(attended.flatten(1)))

    def _edge_likelihood(self, query: Tensor, key: Tensor) -> Tensor:
        shares = query / (query * key.sum(0)).sum(-1, keepdim=True)
        degrees = self.pattern.offsets.diff()[self.pattern.rows]
        return (edge_products(self.pattern, shares, key).log() / degrees).mean()


def orthogonal_gaussians(count: int, width: int, device: torch.device) -> Tensor:
    """Rows that are Gaussian one by one and orthogonal in blocks, which lowers the variance."""
    blocks = math.ceil(count / width)
    if is_host(device):
        bases, signs = torch.linalg.qr(torch.randn(blocks, width, width))
        rows = (bases * signs.diagonal(dim1=1, dim2=2).sign()[:, None]).mT
    else:  # Gram-Schmidt again, by two kernels that never wait
        drawn = torch.randn(blocks, min(count, width), width, dtype=torch.float64, device=device)
        factor = torch.linalg.cholesky_ex(drawn @ drawn.mT).L
        rows = torch.linalg.solve_triangular(factor, drawn, upper=False).float()
    lengths = torch.randn(count, width, device=device).norm(dim=1, keepdim=True)
    return rows.flatten(0, 1)[:count] * lengths


def _features(x: Tensor, directions: Tensor, shift_over: tuple[int, ...]) -> Tensor:
    """Positive random features. The shift keeps exp in range, and cancels in the attention."""
    scale = x.shape[-1] ** -0.25 * TEMPERATURE**-0.5
    projected = (scale * directions @ x.permute(1, 2, 0)).permute(2, 0, 1)  # the attention's layout
    shift = projected.detach().amax(shift_over, keepdim=True)
    half_square = torch.linalg.vecdot(x, x)[..., None] * (scale**2 / 2)
    return (projected - (half_square + shift)).exp_() + SMALLEST_FEATURE


def _within(graph: Graph, hops: int) -> Shell:
    """The normalised matrix of the nodes at most `hops` away."""
    step = graph.links.astype(bool)
    step.setdiag(True)
    reach = step
    for _ in range(hops - 1):
        reach = reach @ step
    return aggregator(graph, reach.astype("float32"), "symmetric")
