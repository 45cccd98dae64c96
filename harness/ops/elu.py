"""ELU, for which torch's exponential costs more than a layer's product."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.ops.kernels import arrays, has_kernels, kernel
from harness.ops.lanes import scalar_exp


def elu(x: Tensor) -> Tensor:
    return _ELU.apply(x) if has_kernels(x) else F.elu(x)


class _ELU(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        output = x.new_empty(x.shape)
        _forward(*(each.reshape(-1) for each in arrays(output, x)))
        context.save_for_backward(output)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient * context.saved_tensors[0].clamp(max=0).add_(1)


@kernel
def _forward(output: np.ndarray, x: np.ndarray) -> None:
    for at in range(len(x)):
        below = scalar_exp(min(x[at], np.float32(0))) - np.float32(1)
        output[at] = below if x[at] < 0 else x[at]
