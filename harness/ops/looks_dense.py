"""Sparse features in the guise of a dense tensor, for modules that were written for one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

from harness.ops.masks import dropout_mask
from harness.ops.matrix import SparseMatrix

# What a tensor can answer without its entries.
PROPERTIES = ("shape", "ndim", "dtype", "device", "layout", "is_cuda", "is_sparse")
DESCRIPTIONS = {
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.__len__, Tensor.is_floating_point),
    *(getattr(Tensor, name).__get__ for name in PROPERTIES),
}
PRODUCTS = {torch.matmul, torch.mm, Tensor.matmul, Tensor.mm, Tensor.__matmul__}


class LooksDense(Tensor):
    """Dropout and linear maps use the sparse matrix. All else gets the dense tensor.

    That tensor may then be changed in place, so from there on it stands for this one everywhere.
    """

    _matrix: SparseMatrix
    _make_dense: Callable[[], Tensor]
    _dense: Tensor | None

    @staticmethod
    def __new__(cls, matrix: SparseMatrix, dense: Callable[[], Tensor] | None = None) -> Any:
        values = matrix.values
        self = Tensor._make_wrapper_subclass(
            cls, matrix.shape, dtype=values.dtype, device=values.device
        )
        self._matrix, self._make_dense, self._dense = matrix, dense or matrix.to_dense, None
        return self

    def _as_dense(self) -> Tensor:
        if self._dense is None:
            self._dense = self._make_dense()
        return self._dense

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if args and isinstance(args[0], cls) and args[0]._dense is None:
            if func in DESCRIPTIONS:
                with torch._C.DisableTorchFunctionSubclass():
                    return func(*args, **kwargs)
            if (result := _on_sparse(func, args, kwargs)) is not None:
                return result
        return cls.__torch_dispatch__(func, types, args, kwargs)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Compiled code, which skips `__torch_function__`, arrives here."""
        args, kwargs = tree_map_only(cls, cls._as_dense, (args, kwargs or {}))
        return func(*args, **kwargs)


def _on_sparse(func: Any, args: Any, kwargs: Any) -> Tensor | None:
    if func is F.dropout:
        return _dropout(*args, **kwargs)
    if func is F.linear:
        return _linear(*args, **kwargs)
    if func in PRODUCTS and len(args) == 2 and not kwargs and _multiplies(args[0], args[1], 0):
        return args[0]._matrix @ args[1]
    return args[0] if func in (Tensor.float, Tensor.contiguous) else None


def _dropout(
    x: LooksDense, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor | None:
    if not 0 <= p < 1:
        return None
    if not training or p == 0:
        return x
    values = x._matrix.values
    dropped = x._matrix.with_values(values * dropout_mask(values.shape, p, values))
    if not inplace:
        return LooksDense(dropped)
    x._matrix, x._make_dense = dropped, dropped.to_dense
    return x


def _linear(x: LooksDense, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    if not _multiplies(x, weight, 1):
        return None
    product = x._matrix @ weight.T
    return product if bias is None else product + bias


def _multiplies(x: LooksDense, other: Any, axis: int) -> bool:
    """False for anything unusual, to which torch then gives its own answer or error."""
    plain = type(other) in (Tensor, torch.nn.Parameter) and other.layout == torch.strided
    if not plain or other.dim() != 2 or torch.is_autocast_enabled(other.device.type):
        return False
    return (other.shape[axis], other.dtype) == (x._matrix.shape[1], x._matrix.values.dtype)
