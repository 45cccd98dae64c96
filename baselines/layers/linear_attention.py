"""The linear all-pairs attention of SGFormer and DIFFormer."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def linear_attention(h: Tensor, own: Tensor, project: nn.Linear, from_mean: bool) -> Tensor:
    """(N B + Q Kᵀ V) / (N + Q Kᵀ 1) for `own`, some rows of h. Q and K have unit Frobenius norm.

    B is the node's own value, or the mean of all. `project` gives Q, K and V side by side; without
    the last, V is h. Every sum over nodes follows from the Gram matrix of [h, 1], so none of the
    three is ever made.
    """
    maps = torch.cat([project.weight.T, project.bias[None]])
    if project.out_features == 2 * h.shape[1]:
        maps = torch.cat([maps, torch.eye(len(maps), h.shape[1], device=h.device)], dim=1)
    query, key, value = maps.chunk(3, dim=1)
    gram = _Gram.apply(F.pad(h, (0, 1), value=1.0))
    keyed = key.T @ gram
    query = query / (((query * (gram @ query)).sum() * (keyed.T * key).sum()).sqrt() * len(h))
    base = F.pad(gram[-1:] @ value / len(h), (0, 0, h.shape[1], 0)) if from_mean else value
    mixed = torch.cat([base + query @ (keyed @ value), query @ keyed[:, -1:]], dim=1)
    attended, total = torch.addmm(mixed[-1], own, mixed[:-1]).split(own.shape[1], dim=1)
    return attended / (1 + total)


class _Gram(torch.autograd.Function):
    """hᵀ h, whose gradient takes one product where autograd would make two."""

    @staticmethod
    def forward(context: Any, h: Tensor) -> Tensor:
        context.save_for_backward(h)
        return h.T @ h

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return context.saved_tensors[0] @ (gradient + gradient.T)
