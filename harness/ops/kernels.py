"""The common ground of the loops that Numba compiles for the CPU.

A kernel replaces a chain of torch operations that would each pass over memory. Beside it stands
the same formula in torch, which serves other devices and types, and which the tests compare it to.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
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


@cache
def _fingerprint_of_helpers() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use.

    Call it with one set of argument types only: processes that cache several variants of a function
    at the same moment can mix them up.
    """
    # Numba names its cache after the function, and misses a change to a helper in another file.
    function.__qualname__ += f"_{_fingerprint_of_helpers()}"
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # there is nowhere to write a cache
        return numba.njit(**OPTIONS)(function)


def has_kernels(x: Tensor) -> bool:
    return is_host(x.device) and x.dtype == torch.float32


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [x.detach().contiguous().numpy() for x in tensors]
