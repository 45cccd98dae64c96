"""Attention among the handful of tokens that each node has, on tensors of [tokens, nodes, width].

Tokens come first because, with so few, element-wise products over long rows of nodes are much
faster than a batch of tiny matrix products.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.ops.kernels import arrays, has_kernels, kernel
from harness.ops.lanes import LANES, add_to, dot, load, splat

NO_MASK = torch.empty(0, 1, 1)


def attention_weights(queries: Tensor, keys: Tensor, heads: int) -> Tensor:
    """Weights of the shape [queries, keys, nodes, heads]."""
    queries, keys = (x.unflatten(-1, (heads, -1)) for x in (queries, keys))
    scores = (queries[:, None] * keys).sum(-1)
    return (scores * keys.shape[-1] ** -0.5).softmax(dim=1)


def token_attention(
    queries: Tensor, keys: Tensor, values: Tensor, heads: int, mask: Tensor | None
) -> Tensor:
    """`mask` is [queries, keys, nodes · heads], and multiplies the weights."""
    width = keys.shape[-1] // heads
    mask = NO_MASK if mask is None else mask
    if has_kernels(keys) and width % LANES == 0:
        return _Attention.apply(queries, keys, values, mask, width)
    return _formula(queries, keys, values, mask, heads)


def _formula(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, heads: int) -> Tensor:
    weights = attention_weights(queries, keys, heads)
    weights = weights * mask.view_as(weights) if len(mask) else weights
    return (weights[..., None] * values.unflatten(-1, (heads, -1))).sum(1).flatten(-2)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        *tensors, width = inputs
        context.save_for_backward(*tensors)
        context.inputs = (*arrays(*tensors), width)
        queries, keys, values, mask, _ = context.inputs
        scores = _products(queries, keys, width, width**-0.5)
        (context.weights,) = arrays(torch.from_numpy(scores).softmax(dim=1))
        return torch.from_numpy(_mix(context.weights, mask, values, width, False))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():  # for a second derivative, which the loops cannot give
            *tensors, mask = context.saved_tensors
            formula = partial(_formula, mask=mask, heads=gradient.shape[-1] // context.inputs[-1])
            return *torch.func.vjp(formula, *tensors)[1](gradient), None, None
        gradients = _backward(context.inputs, context.weights, *arrays(gradient))
        return *map(torch.from_numpy, gradients), None, None


@kernel
def _products(left: np.ndarray, right: np.ndarray, width: int, scale: float) -> np.ndarray:
    """Dot products, as [left tokens, right tokens, nodes · heads]."""
    size = right[0].size
    products = np.empty((len(left), len(right), size // width), np.float32)
    for part in range(size // width):
        for i in range(len(left)):
            for j in range(len(right)):
                found = dot(left, i * size + part * width, right, j * size + part * width, width)
                products[i, j, part] = np.float32(scale) * found
    return products


@kernel
def _mix(weights: Any, mask: Any, x: Any, width: int, transposed: bool) -> np.ndarray:
    """Weighted sums of the tokens of `x`: over keys, or if `transposed` over queries."""
    queries, keys, parts = weights.shape
    size = parts * width
    result = np.zeros((keys if transposed else queries, *x.shape[1:]), np.float32)
    for part in range(parts):
        for i in range(queries):
            for j in range(keys):
                kept = mask[i, j, part] if len(mask) else np.float32(1)
                weight = splat(kept * weights[i, j, part])
                target, source = (j, i) if transposed else (i, j)
                for k in range(part * width, (part + 1) * width, LANES):
                    add_to(result, target * size + k, weight * load(x, source * size + k))
    return result


def _backward(inputs: Any, weights: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, ...]:
    queries, keys, values, mask, width = inputs
    changes = _products(gradient, values, width, width**-0.5)
    changes *= weights * mask if len(mask) else weights
    changes -= weights * changes.sum(axis=1, keepdims=True)
    return (
        _mix(changes, mask[:0], keys, width, False),
        _mix(changes, mask[:0], queries, width, True),
        _mix(weights, mask, gradient, width, True),
    )
