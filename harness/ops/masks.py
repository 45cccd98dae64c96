"""Dropout masks. torch draws them one entry at a time, which can cost more than the model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.ops.kernels import arrays, has_kernels, inner_helper, kernel

ABSENT = np.empty((0, 0), np.float32)
ALL_ROWS = np.empty(0, np.int64)
COUNTER_STEP = 0x9E3779B9
word = np.uint32


def dropout_mask(shape: tuple[int, ...], rate: float, like: Tensor) -> Tensor:
    """0 with the chance `rate`, and else 1 / (1 - rate). `torch.manual_seed` fixes it."""
    if not has_kernels(like) or not 0 <= rate < 1:
        return F.dropout(like.new_ones(shape), rate)
    mask = np.empty(shape, np.float32)
    _fill(mask.reshape(-1), draw_mask(rate))
    return torch.from_numpy(mask)


def fused_dropout(
    x: Tensor,
    rate: float,
    training: bool,
    *,
    relu: bool = False,
    residual: Tensor | None = None,
    rows: Tensor | None = None,
) -> Tensor:
    """`residual + dropout(relu(x))` for a matrix, in one pass over memory.

    If `x` holds only the `rows` of a larger matrix, they get the mask that they would have there.
    """
    if training and 0 < rate < 1 and has_kernels(x):
        row_numbers = ALL_ROWS if rows is None else rows.long().contiguous().numpy()
        return _Dropout.apply(
            x, x.detach() if relu else None, residual, row_numbers, draw_mask(rate)
        )
    x = F.dropout(x.relu() if relu else x, rate, training)
    return x if residual is None else residual + x


def draw_mask(rate: float) -> tuple[int, int, float]:
    """All that decides a mask: two random keys, and the rate."""
    first_key, second_key = divmod(int(torch.randint(2**62, ())), 2**31)
    return first_key, second_key, float(rate)


class _Dropout(torch.autograd.Function):
    """Entries pass only where `gate` is positive. The mask is not stored, but hashed again."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        x, gate, residual, rows, draw = inputs
        context.save_for_backward(gate)
        context.mask, context.has_residual = (rows, draw), residual is not None
        matrices = [ABSENT if each is None else arrays(each)[0] for each in (x, gate, residual)]
        output = x.new_empty(x.shape)
        _drop(output.numpy(), *matrices, rows, draw)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (gate,) = context.saved_tensors
        for_x = _Dropout.apply(gradient, gate, None, *context.mask)
        return for_x, None, gradient if context.has_residual else None, None, None


# Each entry hashes a counter of its own, so none waits for another. The multipliers are those of
# MurmurHash3's finaliser.
@inner_helper
def counter_at(position: int, draw: Any) -> Any:
    return word(draw[0] + (position + 1) * COUNTER_STEP)


@inner_helper
def mask_entry(counter: Any, draw: Any) -> Any:
    _, key, rate = draw
    x = word(word(counter ^ word(counter >> word(16)) ^ word(key)) * word(0x85EBCA6B))
    x = word(word(x ^ word(x >> word(13))) * word(0xC2B2AE35))
    return np.float32(1 / (1 - rate)) if x >= word(rate * 2**32) else np.float32(0)


@kernel
def _fill(mask: np.ndarray, draw: Any) -> None:
    counter = counter_at(0, draw)
    for position in range(len(mask)):
        mask[position] = mask_entry(counter, draw)
        counter = word(counter + word(COUNTER_STEP))


@kernel
def _drop(output: Any, x: Any, gate: Any, residual: Any, rows: Any, draw: Any) -> None:
    # Short loops are slow, so a whole matrix counts as one long row.
    stretches = max(len(rows), 1)
    length = x.size // stretches
    output, x, gate, residual = output.ravel(), x.ravel(), gate.ravel(), residual.ravel()
    for stretch in range(stretches):
        counter = counter_at(rows[stretch] * length if len(rows) else 0, draw)
        for offset in range(length):
            at = np.uintp(stretch * length + offset)
            value = x[at]
            if len(gate) and gate[at] <= 0:
                value = np.float32(0)
            value *= mask_entry(counter, draw)
            output[at] = residual[at] + value if len(residual) else value
            counter = word(counter + word(COUNTER_STEP))
