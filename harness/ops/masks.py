"""Dropout masks. torch draws them one entry at a time, which can cost more than the model."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.ops.kernels import has_kernels, kernel


def dropout_mask(shape: tuple[int, ...], rate: float, like: Tensor) -> Tensor:
    """0 with the chance `rate`, and else 1 / (1 - rate). `torch.manual_seed` fixes it."""
    if not has_kernels(like) or not 0 <= rate < 1:
        return F.dropout(like.new_ones(shape), rate)
    mask = np.empty(shape, np.float32)
    _fill(mask.reshape(-1), *divmod(torch.randint(2**62, ()).item(), 2**31), float(rate))
    return torch.from_numpy(mask)


@kernel
def _fill(mask: np.ndarray, first_key: int, second_key: int, rate: float) -> None:
    # Each entry hashes its own position, so none waits for another. The multipliers are those of
    # MurmurHash3's finaliser.
    word = np.uint32
    threshold, kept = word(rate * 2**32), np.float32(1 / (1 - rate))
    counter, key = word(first_key), word(second_key)
    for position in range(len(mask)):
        counter = word(counter + word(0x9E3779B9))
        x = word(word(counter ^ word(counter >> word(16)) ^ key) * word(0x85EBCA6B))
        x = word(word(x ^ word(x >> word(13))) * word(0xC2B2AE35))
        mask[position] = kept if x >= threshold else np.float32(0)
