"""Products of a tall matrix and a small one, which is what a layer computes on all nodes.

On AMD processors torch's BLAS leaves the widest vectors unused. Where those exist, one compiled
tile does these products in under half the time.
"""

from typing import Any

import torch
from torch import Tensor

from harness.ops.kernels import arrays, has_kernels
from harness.ops.tiles import HAS_WIDE_VECTORS, WIDE_LANES, multiply

# Below this many multiplications, a call through Python costs more than the tile saves.
SMALLEST_PRODUCT = 2**21


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight + bias`, over the last dimension of `x`."""
    if not _is_tiled(x, weight) or (bias is not None and bias.shape != weight.shape[1:]):
        return torch.nn.functional.linear(x, weight.T, bias)
    if x.dim() == 2:
        return _Product.apply(x, weight, bias, None)
    return _Product.apply(x.flatten(0, -2), weight, bias, None).unflatten(0, x.shape[:-1])


def each_product(stack: Tensor, weights: Tensor) -> Tensor:
    """`torch.bmm`, for a few tall matrices with a weight each."""
    if not _is_tiled(stack[0], weights[0]):
        return torch.bmm(stack, weights)
    return torch.stack([affine(x, weight) for x, weight in zip(stack, weights, strict=True)])


def add_product(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """`total + x @ weight`, for matrices. It may overwrite `total`."""
    is_own_memory = total.is_contiguous() and total._base is None and total.dtype == x.dtype
    if _is_tiled(x, weight) and is_own_memory and total.shape == (len(x), weight.shape[1]):
        return _Product.apply(x, weight, None, total)
    return torch.addmm(total, x, weight)


def _is_tiled(x: Tensor, weight: Tensor) -> bool:
    """Say whether the tile applies. It checks no bounds, so wrong shapes go to torch's errors."""
    inputs, columns = weight.shape
    is_large = x.numel() * columns >= SMALLEST_PRODUCT and columns % WIDE_LANES == 0
    is_plain = type(x) is Tensor and x.layout == torch.strided and x.dtype == weight.dtype
    return HAS_WIDE_VECTORS and is_large and is_plain and x.shape[-1] == inputs and has_kernels(x)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        x, weight, bias, total = inputs
        context.save_for_backward(x, weight)
        if total is None:
            output = x.new_empty(len(x), weight.shape[1])
            start = weight.new_zeros(weight.shape[1]) if bias is None else bias
        else:
            context.mark_dirty(total)
            output, start = total, weight.new_empty(0)
        multiply(output.detach().numpy(), *arrays(x, weight, start), False)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        for_x, for_weight, for_bias, for_total = context.needs_input_grad
        return (
            affine(gradient, weight.T) if for_x else None,
            _transposed_product(x, gradient) if for_weight else None,
            gradient.sum(0) if for_bias else None,
            gradient if for_total else None,
        )


def _transposed_product(x: Tensor, y: Tensor) -> Tensor:
    if torch.is_grad_enabled():  # this gradient is to be differentiated in turn
        return x.T @ y
    output = x.new_empty(x.shape[1], y.shape[1])
    multiply(output.numpy(), *arrays(x, y, y.new_zeros(y.shape[1])), True)
    return output
