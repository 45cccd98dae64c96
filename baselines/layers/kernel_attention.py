"""NodeFormer's attention, averaged over samples of noise on the keys.

It rests on each node's outer product of its samples and its random features. Those are made for a
cache-sized piece of the nodes at a time, and made again in the backward pass. Tensors here are
[heads, size, nodes], so that element-wise products run along long rows.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from harness.ops.devices import is_host

PRODUCTS_AT_ONCE = 2**17
PRODUCTS_AT_ONCE_ON_A_CARD = 2**25
FEWEST_NODES = 64


def kernel_attention(query: Tensor, key: Tensor, value: Tensor, noise: Tensor) -> Tensor:
    """The mean over samples s of attention with weights ∝ (query_i · key_j) noise_js.

    All four are [nodes, heads, size].
    """
    query, key, value, noise = (x.permute(1, 2, 0) for x in (query, key, value, noise))
    shares = ((noise @ key.mT * noise.shape[1]) @ query).reciprocal()
    return _Attention.apply(shares, query, noise, key, value).permute(2, 0, 1)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        shares, query, noise, key, value = (x.contiguous() for x in inputs)
        table = _pool(noise, key, value)
        context.save_for_backward(shares, query, noise, key, value, table)
        return _read(shares, query, table)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        shares, query, noise, key, value, table = context.saved_tensors
        for_table = _pool(shares, query, gradient)
        for_shares, for_query = _factor_gradients(shares, query, table, gradient)
        for_noise, for_key = _factor_gradients(noise, key, for_table, value)
        return for_shares, for_query, for_noise, for_key, _read(noise, key, for_table)


def _pieces(samples: Tensor, features: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    products = PRODUCTS_AT_ONCE if is_host(samples.device) else PRODUCTS_AT_ONCE_ON_A_CARD
    nodes = products // (len(samples) * samples.shape[1] * features.shape[1])
    split = [x.split(max(nodes, FEWEST_NODES), dim=2) for x in (samples, features, *others)]
    return zip(*split, strict=True)


def _outer(samples: Tensor, features: Tensor) -> Tensor:
    return (samples[:, :, None] * features[:, None]).flatten(1, 2)


def _pool(samples: Tensor, features: Tensor, values: Tensor) -> Tensor:
    """The sum over nodes of their outer product times their value."""
    table = values.new_zeros(len(values), samples.shape[1] * features.shape[1], values.shape[1])
    for *factors, value in _pieces(samples, features, values):
        table.baddbmm_(_outer(*factors), value.mT)
    return table


def _read(samples: Tensor, features: Tensor, table: Tensor) -> Tensor:
    """Each node's sum of the table's rows, weighted by its outer product."""
    return torch.cat([table.mT @ _outer(*factors) for factors in _pieces(samples, features)], dim=2)


def _factor_gradients(
    samples: Tensor, features: Tensor, table: Tensor, gradients: Tensor
) -> tuple[Tensor, Tensor]:
    """The gradients for the samples and the features, from those of `_read`'s result."""
    for_samples, for_features = [], []
    for sample, feature, gradient in _pieces(samples, features, gradients):
        for_outer = (table @ gradient).unflatten(1, (sample.shape[1], -1))
        for_samples.append((for_outer * feature[:, None]).sum(2))
        for_features.append(for_outer.mul_(sample[:, :, None]).sum(1))
    return torch.cat(for_samples, dim=2), torch.cat(for_features, dim=2)
