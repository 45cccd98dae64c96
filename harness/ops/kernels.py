"""The common ground of the loops that Numba compiles for the CPU.

A kernel replaces a chain of torch operations that would each pass over memory. Beside it stands
the same formula in torch, which serves other devices and types, and which the tests compare it to.

Compiled code is kept in `__pycache__`. Numba misses an edit to a helper in another file, such as
lanes.py, so delete the `*.nbi` files after making one.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from harness.ops.devices import is_host

# Sums may be reordered, to use vector instructions. NaNs must survive, to show divergence.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
helper = numba.njit(forceinline=True, **OPTIONS)
# For inner loops, where counting references to the arrays would cost more than the arithmetic.
# Such a helper cannot make or return an array.
inner_helper = numba.njit(forceinline=True, _nrt=False, **OPTIONS)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use.

    Call it with one set of argument types only: processes that cache several variants of a function
    at the same moment can mix them up.
    """
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # there is nowhere to write a cache
        return numba.njit(**OPTIONS)(function)


def has_kernels(x: Tensor) -> bool:
    return is_host(x.device) and x.dtype == torch.float32


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [x.detach().contiguous().numpy() for x in tensors]
