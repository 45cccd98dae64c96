"""Node: learned filters on the whole Laplacian spectrum, made for heterophily (Ito et al. 2025)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.polynomial.chebyshev import chebvander
from scipy import linalg
from torch import Tensor, nn

from harness.model import Choice, Graph, NodeEncoding
from harness.model.graph import weighted

# The whole spectrum takes time in the cube of this: about ten minutes on one core.
MOST_NODES = 12_000


class LLPE(NodeEncoding):
    """P = U T(λ) W. U holds all eigenvectors, and T(λ) the Chebyshev polynomials of their values.

    As in the authors' code, each eigenvector and the eigenvalues are stretched to span [-1, 1], and
    the loss gains `sparsity` times the L1 and L2 norms of the filters T(λ) W.

    Departures: each eigenvector is centred after stretching, since the offsets of thousands would
    add up to far more than the signal. The penalty is per eigenvalue, so that one range of
    `sparsity` suits graphs of any size. A large graph is declined, where the authors keep the
    2,048 most extreme eigenvalues.
    """

    revision = 2
    display_name = "LLPE"
    space = {
        "order": Choice(64, 128),
        "width": Choice(16, 32, 64, 128),
        "sparsity": Choice(0.0, 1e-3, 0.1, 1.0, 10.0),
    }

    def __init__(
        self, graph: Graph, order: int = 64, width: int = 16, sparsity: float = 0.0
    ) -> None:
        super().__init__(graph)
        self.order, self.sparsity = order, sparsity
        self.basis = graph.fitted("eigenvectors", lambda: graph.cached(_basis, order)[0], True)
        self.weight = nn.Parameter(torch.empty(order, width).uniform_(-(order**-0.5), order**-0.5))

    def forward(self) -> Tensor:
        return self.basis @ self.weight

    def penalty(self) -> Tensor | float:
        if not self.sparsity:
            return 0.0
        filters = self.graph.cached(_basis, self.order)[1] @ self.weight
        return self.sparsity * (filters.abs().sum() + filters.norm()) / len(filters)

    @classmethod
    def declines(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        if graph.num_nodes > MOST_NODES:
            return f"LLPE needs the whole spectrum, which is limited to {MOST_NODES:,} nodes"
        return None

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        return 16.0 * graph.num_nodes**2


def _basis(graph: Graph, order: int) -> tuple[Tensor, Tensor]:
    """U T(λ), which does not change in training, and T(λ)."""
    values, vectors = graph.cached(_spectrum)
    polynomials = chebvander(values, order - 1).astype(np.float32)
    basis = torch.as_tensor(vectors @ polynomials, device=graph.device)
    return basis, torch.as_tensor(polynomials, device=graph.device)


def _spectrum(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The Laplacian is I less this matrix, so its stretched eigenvalues are those of -A."""
    negated = -weighted(graph.weighted_links, "symmetric").toarray()
    values, vectors = linalg.eigh(negated, overwrite_a=True, check_finite=False, driver="evd")
    # An eigenvector's sign is arbitrary, so its largest entry is made positive.
    signs = np.where(vectors.max(0) >= -vectors.min(0), 1, -1).astype(np.float32)
    vectors -= vectors.mean(0)
    vectors *= signs * 2 / np.ptp(vectors, axis=0).clip(min=1e-3)
    return 2 * (values - values[0]) / (np.ptp(values) or 1) - 1, vectors
