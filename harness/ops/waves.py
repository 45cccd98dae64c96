"""Values beside their sine and cosine, in one pass over memory."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.ops.kernels import arrays, has_kernels, kernel
from harness.ops.lanes import LANES, load, sin_and_cos, splat, store


def with_waves(tokens: Tensor, frequency: Tensor) -> Tensor:
    """[x, sin(f · x), cos(f · x)] for [tokens, nodes, width], with one f for each token."""
    angles = tokens * frequency[:, None, None]
    return torch.cat([tokens, angles.sin(), angles.cos()], dim=-1)


def fast_waves(tokens: Tensor, frequency: Tensor) -> Tensor:
    fixed = has_kernels(frequency) and not frequency.requires_grad
    fits = frequency.shape == tokens.shape[:1] and tokens.shape[-1] % LANES == 0
    if has_kernels(tokens) and fixed and fits:
        return _Waves.apply(tokens, frequency)
    return with_waves(tokens, frequency)


class _Waves(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tokens: Tensor, frequency: Tensor) -> Tensor:
        expanded = torch.from_numpy(_forward(*arrays(tokens, frequency)))
        context.save_for_backward(expanded, frequency)
        return expanded

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        expanded, frequency = context.saved_tensors
        if torch.is_grad_enabled():  # for a second derivative, which the loop cannot give
            _, sin, cos = expanded.chunk(3, dim=-1)
            for_values, for_sin, for_cos = gradient.chunk(3, dim=-1)
            return for_values + frequency[:, None, None] * (for_sin * cos - for_cos * sin), None
        return torch.from_numpy(_backward(*arrays(expanded, frequency, gradient))), None


@kernel
def _forward(tokens: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    count, nodes, width = tokens.shape
    expanded = np.empty((count, nodes, 3 * width), np.float32)
    for token in range(count):
        scale = splat(frequency[token])
        for row in range(token * nodes, (token + 1) * nodes):
            for k in range(0, width, LANES):
                x, at = load(tokens, row * width + k), 3 * row * width + k
                sin, cos = sin_and_cos(scale * x)
                store(expanded, at, x)
                store(expanded, at + width, sin)
                store(expanded, at + 2 * width, cos)
    return expanded


@kernel
def _backward(expanded: np.ndarray, frequency: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    count, nodes, width = len(expanded), expanded.shape[1], expanded.shape[2] // 3
    for_tokens = np.empty((count, nodes, width), np.float32)
    for token in range(count):
        scale = splat(frequency[token])
        for row in range(token * nodes, (token + 1) * nodes):
            for k in range(0, width, LANES):
                at = 3 * row * width + k
                sin, cos = at + width, at + 2 * width
                for_angle = load(gradient, sin) * load(expanded, cos)
                for_angle -= load(gradient, cos) * load(expanded, sin)
                store(for_tokens, row * width + k, load(gradient, at) + scale * for_angle)
    return for_tokens
