"""Specformer: a transformer over the Laplacian's eigenvalues learns the filter (Bo et al. 2023)."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import linalg
from torch import Tensor, nn

from harness.baselines.layers.biased_attention import plain_attention
from harness.baselines.layers.blocks import blocks_of, score_bytes
from harness.baselines.layers.transformer import TransformerLayer
from harness.model import Choice, Graph, Linear, Model, Uniform, dropout, take_rows
from harness.model.graph import weighted
from harness.model.layers import require_whole_heads
from harness.model.space import WIDTHS

# The eigenvectors take minutes here, and eight times as long at twice the size.
MOST_NODES = 10_000
# The highest frequency in the encoding of an eigenvalue, and its ratio to the lowest.
FREQUENCY, FREQUENCY_RATIO = 100, 10_000


class Specformer(Model):
    """H' = w_0 H + Σ_m w_m U diag(λ_m) Uᵀ H, from H = MLP(X), with a w for each output.

    One transformer layer turns all the eigenvalues into a filter λ_m for each head m.
    """

    revision = 1
    family = "Graph transformers"
    space = {
        "width": WIDTHS,
        "depth": Choice(1, 2),
        "heads": Choice(1, 2, 4),
        "dropout": Uniform(0.0, 0.8),
        "propagation_dropout": Uniform(0.0, 0.7),
        "edges": Choice("undirected"),
    }
    full_space = {"filter_dropout": Uniform(0.0, 0.5)}

    def __init__(
        self,
        graph: Graph,
        width: int = 32,
        depth: int = 2,
        heads: int = 2,
        dropout: float = 0.4,
        propagation_dropout: float = 0.4,
        filter_dropout: float = 0.1,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.rate, self.propagation_dropout = dropout, propagation_dropout
        eigenvalues, self.eigenvectors = graph.view(edges="undirected").cached(_spectrum)
        frequencies = FREQUENCY * FREQUENCY_RATIO ** -(torch.arange(0, width, 2) / width)
        angles = eigenvalues[:, None] * frequencies.to(graph.device)
        self.waves = torch.cat([eigenvalues[:, None], angles.sin(), angles.cos()], dim=1)
        self.attend = partial(plain_attention, blocks_of(graph, graph.num_nodes), heads, None)
        self.embed = nn.Sequential(
            Linear(graph.num_features, width), nn.ReLU(), Linear(width, graph.num_classes)
        )
        self.encode, self.decode = Linear(self.waves.shape[1], width), Linear(width, heads)
        self.transformer = TransformerLayer(width, filter_dropout)
        self.shares = nn.Parameter(torch.ones(depth, heads + 1, graph.num_classes))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.embed(dropout(self.graph.x, self.rate, self.training))
        h = dropout(h, self.rate, self.training)
        filters = self.decode(self.transformer(self.encode(self.waves), self.attend))
        for shares in self.shares:
            spectra = filters[:, :, None] * (self.eigenvectors.T @ h)[:, None]
            filtered = (self.eigenvectors @ spectra.flatten(1)).view_as(spectra)
            channels = torch.cat([h[:, None], filtered], dim=1)
            h = (shares * dropout(channels, self.propagation_dropout, self.training)).sum(dim=1)
        return take_rows(h, nodes)

    @classmethod
    def declines(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        if graph.num_nodes > MOST_NODES:
            return f"it needs all eigenvectors, which we compute for up to {MOST_NODES:,} nodes"
        return None

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        scores = score_bytes(graph, {**settings, "attention": "exact", "block_size": 0})
        return super().memory(graph, settings) + 32.0 * graph.num_nodes**2 + scores


def _spectrum(graph: Graph) -> tuple[Tensor, Tensor]:
    """Return the eigenvalues and eigenvectors of the normalised Laplacian."""
    adjacency = weighted(graph.weighted_links.astype(np.float64), "symmetric").toarray()
    values, vectors = linalg.eigh(adjacency, overwrite_a=True, driver="evd")
    as_tensor = partial(torch.as_tensor, dtype=torch.float32, device=graph.device)
    return as_tensor(1 - values), as_tensor(vectors)
