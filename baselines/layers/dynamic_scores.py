"""GATv2's score for each edge, without keeping a vector for each edge."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from harness.ops.kernels import arrays, has_kernels, kernel
from harness.ops.pattern import Pattern

SLOPE = 0.2


def dynamic_scores(pattern: Pattern, receiving: Tensor, sending: Tensor, scorer: Tensor) -> Tensor:
    """Return scorer[h] · LeakyReLU(receiving[i, h] + sending[j, h]), as [heads, edges]."""
    if has_kernels(sending):
        return _Scores.apply(receiving, sending, scorer, pattern)
    sums = receiving.index_select(0, pattern.rows) + sending.index_select(0, pattern.columns)
    return (F.leaky_relu(sums, SLOPE) * scorer).sum(dim=2).T


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        receiving, sending, scorer, pattern = inputs
        context.kept = arrays(pattern.offsets, pattern.columns, receiving, sending, scorer)
        return torch.from_numpy(_forward(*context.kept))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *map(torch.from_numpy, _backward(*context.kept, *arrays(gradient))), None


@kernel
def _forward(offsets: Any, columns: Any, receiving: Any, sending: Any, scorer: Any) -> Any:
    heads, width = scorer.shape
    scores = np.empty((heads, len(columns)), np.float32)
    for row in range(len(receiving)):
        for edge in range(offsets[row], offsets[row + 1]):
            column = columns[edge]
            for head in range(heads):
                score = np.float32(0)
                for k in range(width):
                    both = receiving[row, head, k] + sending[column, head, k]
                    score += scorer[head, k] * (both if both > 0 else np.float32(SLOPE) * both)
                scores[head, edge] = score
    return scores


@kernel
def _backward(
    offsets: Any, columns: Any, receiving: Any, sending: Any, scorer: Any, gradient: Any
) -> Any:
    heads, width = scorer.shape
    for_receiving, for_sending = np.zeros_like(receiving), np.zeros_like(sending)
    for row in range(len(receiving)):
        for edge in range(offsets[row], offsets[row + 1]):
            column = columns[edge]
            for head in range(heads):
                whole = gradient[head, edge]
                for k in range(width):
                    both = receiving[row, head, k] + sending[column, head, k]
                    change = whole if both > 0 else np.float32(SLOPE) * whole
                    for_receiving[row, head, k] += change
                    for_sending[column, head, k] += change
    # A LeakyReLU equals its slope times its input, so the scorer needs no pass over the edges.
    for_scorer = (for_receiving * receiving).sum(axis=0) + (for_sending * sending).sum(axis=0)
    return for_receiving * scorer, for_sending * scorer, for_scorer
