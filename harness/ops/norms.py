"""A norm, ReLU and dropout in one step. Apart, they cost as much as the layer's products."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from harness.ops.elu import elu
from harness.ops.kernels import arrays, has_kernels, kernel
from harness.ops.masks import COUNTER_STEP, counter_at, draw_mask, fused_dropout, mask_entry, word

# Short loops are slow, so the kernels walk over stretches of rows with about this many entries.
STRETCH = 1024
KEEP_ALL = (0, 0, 0.0)


def norm_dropout(
    x: Tensor,
    norm: nn.Module,
    activation: str,
    rate: float,
    training: bool,
    rows: Tensor | None = None,
) -> Tensor:
    """Return `dropout(activation(norm(x)))` for a matrix. `rows` is as for `fused_dropout`."""
    if activation == "elu":
        return fused_dropout(elu(norm(x)), rate, training, rows=rows)
    if isinstance(norm, nn.BatchNorm1d) and has_kernels(x) and rate < 1 and len(x) > 1:
        if training:
            draw = draw_mask(rate) if rate else KEEP_ALL
            return _BatchNorm.apply(x, norm.weight, norm.bias, norm, draw)
        if not torch.is_grad_enabled():
            assert norm.running_var is not None
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            output = x.new_empty(x.shape)
            mean: Any = norm.running_mean
            _activate(output.numpy(), *arrays(x, mean, scale, norm.bias), KEEP_ALL)
            return output
    return fused_dropout(norm(x), rate, training, relu=True, rows=rows)


class _BatchNorm(torch.autograd.Function):
    """An output is positive just where ReLU and dropout let it pass, so no mask is kept."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        x, weight, bias, norm, draw = inputs
        values, weights, biases = arrays(x, weight, bias)
        mean, variance = _moments(values)
        share = norm.momentum
        running_mean, running_variance = arrays(norm.running_mean, norm.running_var)
        running_mean += share * (mean - running_mean)
        running_variance += share * (variance * len(x) / (len(x) - 1) - running_variance)
        norm.num_batches_tracked += 1
        precision = 1 / np.sqrt(variance + np.float32(norm.eps))
        output = x.new_empty(x.shape)
        _activate(output.numpy(), values, mean, weights * precision, biases, draw)
        context.save_for_backward(x, output, weight)
        context.statistics = (mean, precision, np.float32(1 / (1 - draw[2])))
        return output

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        for_x = gradient.new_empty(gradient.shape)
        given = arrays(gradient, *context.saved_tensors)
        for_weight, for_bias = _backward(for_x.numpy(), *given, *context.statistics)
        return for_x, torch.from_numpy(for_weight), torch.from_numpy(for_bias), None, None


@kernel
def _along_a_stretch(row: np.ndarray) -> np.ndarray:
    repeated = np.empty((max(STRETCH // len(row), 1), len(row)), np.float32)
    for line in repeated:
        for column in range(len(row)):
            line[column] = row[column]
    return repeated.reshape(-1)


@kernel
def _by_column(sums: np.ndarray, width: int) -> np.ndarray:
    result = np.zeros(width, np.float32)
    for line in sums.reshape(-1, width):
        for column in range(width):
            result[column] += line[column]
    return result


@kernel
def _moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and variance. A second pass keeps outliers from swamping it."""
    rough_mean, _ = _moments_about(x, np.zeros(x.shape[1], np.float32))
    correction, square = _moments_about(x, rough_mean)
    return rough_mean + correction, np.maximum(square - correction * correction, np.float32(0))


@kernel
def _moments_about(x: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean offset from `centre`, and its mean squared offset."""
    origin, flat, count = _along_a_stretch(centre), x.reshape(-1), np.float32(len(x))
    sums, squares = np.zeros_like(origin), np.zeros_like(origin)
    for start in range(0, len(flat), len(origin)):
        part = flat[start : start + len(origin)]
        for at in range(len(part)):
            offset = part[at] - origin[at]
            sums[at] += offset
            squares[at] += offset * offset
    return _by_column(sums, x.shape[1]) / count, _by_column(squares, x.shape[1]) / count


@kernel
def _activate(output: Any, x: Any, mean: Any, scale: Any, bias: Any, draw: Any) -> None:
    means, scales, biases = _along_a_stretch(mean), _along_a_stretch(scale), _along_a_stretch(bias)
    flat, flat_output = x.reshape(-1), output.reshape(-1)
    for start in range(0, len(flat), len(means)):
        part, result = flat[start : start + len(means)], flat_output[start:]
        for at in range(len(part)):
            value = (part[at] - means[at]) * scales[at] + biases[at]
            result[at] = np.float32(0) if value <= 0 else value
        if draw[2]:
            counter = counter_at(start, draw)
            for at in range(len(part)):
                result[at] *= mask_entry(counter, draw)
                counter = word(counter + word(COUNTER_STEP))


@kernel
def _backward(
    for_x: Any, gradient: Any, x: Any, output: Any, weight: Any, mean: Any, precision: Any, up: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Fills `for_x`, and returns the gradients of the weight and the bias."""
    count, width, means = np.float32(len(x)), x.shape[1], _along_a_stretch(mean)
    for_x, gradient = for_x.reshape(-1), gradient.reshape(-1)
    x, output = x.reshape(-1), output.reshape(-1)
    sums, products = np.zeros_like(means), np.zeros_like(means)
    for start in range(0, len(x), len(means)):
        part, result = x[start : start + len(means)], for_x[start:]
        incoming, passed = gradient[start:], output[start:]
        for at in range(len(part)):
            change = incoming[at] * (up if passed[at] > 0 else np.float32(0))
            result[at] = change
            sums[at] += change
            products[at] += change * (part[at] - means[at])
    for_bias, for_weight = _by_column(sums, width), _by_column(products, width) * precision
    scales, offsets = _along_a_stretch(weight * precision), _along_a_stretch(for_bias / count)
    slopes = _along_a_stretch(for_weight * precision / count)
    for start in range(0, len(x), len(means)):
        part, result = x[start : start + len(means)], for_x[start:]
        for at in range(len(part)):
            expected = offsets[at] + slopes[at] * (part[at] - means[at])
            result[at] = scales[at] * (result[at] - expected)
    return for_weight, for_bias
