"""Sparse features in the guise of a dense tensor, for modules that were written for one.

Gathering, scaling and summing rows all commute with a linear map: (R X) W = R (X W). Those steps
are therefore only noted, until a linear map comes. They then run on its few columns, and not on
the features' thousands. That is what a layer such as SAGEConv or GINConv does first.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from harness.ops.masks import dropout_mask
from harness.ops.matrix import SparseMatrix

# Gives the tensor times a matrix, or the tensor itself for None.
Recipe = Callable[[Tensor | None], Tensor]

# What a tensor can answer without its entries.
PROPERTIES = ("shape", "ndim", "dtype", "device", "layout", "is_cuda", "is_sparse")
DESCRIPTIONS = {
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.__len__, Tensor.is_floating_point),
    *(getattr(Tensor, name).__get__ for name in PROPERTIES),
}
ROW_AXES = (0, -2)


class LooksDense(Tensor):
    """Whatever SHORTCUTS does not cover gets the dense tensor.

    That tensor may then be changed in place, so from there on it stands for this one everywhere.
    """

    _recipe: Recipe
    _matrix: SparseMatrix | None  # if it is no more than that
    _dense: Tensor | None

    @staticmethod
    def __new__(cls, shape: Any, like: Tensor, recipe: Recipe) -> Any:
        self = Tensor._make_wrapper_subclass(cls, shape, dtype=like.dtype, device=like.device)
        self._recipe, self._matrix, self._dense = recipe, None, None
        return self

    @classmethod
    def of(cls, matrix: SparseMatrix, dense: Callable[[], Tensor] | None = None) -> "LooksDense":
        matrix = matrix.with_values(matrix.values) if matrix.values.requires_grad else matrix
        latest: list[Tensor] = []  # a layer may ask for one product twice

        def recipe(weight: Tensor | None) -> Tensor:
            if weight is None:
                return (dense or matrix.to_dense)()
            if not latest or latest[0] is not weight:
                latest[:] = weight, matrix @ weight
            return latest[1]

        self = cls(matrix.shape, matrix.values, recipe)
        self._matrix = matrix
        return self

    def _as_dense(self) -> Tensor:
        if self._dense is None:
            self._dense = self._recipe(None)
        return self._dense

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in DESCRIPTIONS and _is_lazy(args[0]):
            with torch._C.DisableTorchFunctionSubclass():
                return func(*args, **kwargs)
        shortcut, result = SHORTCUTS.get(func), None
        if shortcut and _accepts(shortcut, args, kwargs):
            result = shortcut(*args, **kwargs)
        return cls.__torch_dispatch__(func, types, args, kwargs) if result is None else result

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Compiled code, which skips `__torch_function__`, arrives here."""
        args, kwargs = tree_map_only(cls, cls._as_dense, (args, kwargs or {}))
        return func(*args, **kwargs)


class DataAssignments(TorchFunctionMode):
    """Catches `weight.data = x`, which takes x's memory without asking it, and it has none."""

    seen = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func == Tensor.data.__set__ and isinstance(args[1], LooksDense):  # type: ignore[attr-defined]
            self.seen, args = True, (args[0], args[1]._as_dense())
        return func(*args, **kwargs or {})


# A shortcut returns None for anything unusual, to which torch then gives its own answer or error.


def _accepts(shortcut: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    code = shortcut.__code__
    names = code.co_varnames[: code.co_argcount]
    fewest = len(names) - len(shortcut.__defaults__ or ())
    return fewest <= len(args) + len(kwargs) <= len(names) and set(kwargs) <= set(names[1:])


def _is_lazy(x: Any) -> bool:
    return isinstance(x, LooksDense) and x._dense is None


def _is_plain(x: Any, dtype: torch.dtype) -> bool:
    return type(x) in (Tensor, torch.nn.Parameter) and (x.layout, x.dtype) == (torch.strided, dtype)


def _unchanged(x: LooksDense) -> Tensor | None:
    return x if _is_lazy(x) else None


def _dropout(x: LooksDense, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
    if not _is_lazy(x) or not 0 <= p < 1:
        return None
    if not training or p == 0:
        return x
    if x._matrix is None:
        return None
    values = x._matrix.values
    dropped = LooksDense.of(x._matrix.with_values(values * dropout_mask(values.shape, p, values)))
    if not inplace:
        return dropped
    x._matrix, x._recipe = dropped._matrix, dropped._recipe
    return x


def _product(x: LooksDense, other: Tensor) -> Tensor | None:
    if not _is_lazy(x) or not _is_plain(other, x.dtype) or torch.is_autocast_enabled(x.device.type):
        return None
    if other.dim() != 2 or len(other) != x.shape[1]:
        return None
    # A view of its own, so that no product is remembered beyond this call.
    return x._recipe(other.view_as(other))


def _linear(x: LooksDense, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    product = _product(x, weight.T) if _is_plain(weight, x.dtype) and weight.dim() == 2 else None
    return product if product is None or bias is None else product + bias


def _gather(x: LooksDense, dim: int, index: Tensor) -> Tensor | None:
    if not (_is_lazy(x) and dim in ROW_AXES and _is_plain(index, torch.long) and index.dim() == 1):
        return None
    rows, index = x._recipe, index.clone()
    return LooksDense((len(index), x.shape[1]), x, lambda w: rows(w).index_select(0, index))


def _zeros(x: LooksDense, size: Any) -> Tensor | None:
    if not _is_lazy(x):
        return None
    like = torch.empty(0, dtype=x.dtype, device=x.device)
    if isinstance(size, int) or len(size) != 2 or size[1] != x.shape[1]:
        return like.new_zeros(size)
    shape = tuple(size)
    return LooksDense(
        shape, x, lambda w: like.new_zeros(shape if w is None else (shape[0], w.shape[1]))
    )


def _ones(x: LooksDense, size: Any) -> Tensor:
    return torch.empty(0, dtype=x.dtype, device=x.device).new_ones(size)


def _expand_as(column: Tensor, other: LooksDense) -> Tensor | None:
    return None if isinstance(column, LooksDense) else column.expand(other.shape)


def _column_of(factor: Any, x: LooksDense, dtype: torch.dtype) -> Tensor | None:
    """A copy of `factor` as one number or one column, if it is the same across each row."""
    if not _is_plain(factor, dtype):
        return None
    if factor.dim() <= 2 and factor.numel() == 1:
        return factor.reshape(1, 1).clone()
    if factor.dim() != 2 or len(factor) != x.shape[0] or factor.shape[1] not in (1, x.shape[1]):
        return None
    return factor[:, :1].clone() if factor.shape[1] == 1 or factor.stride(1) == 0 else None


def _scatter_add(x: LooksDense, dim: int, index: Tensor, src: LooksDense) -> Tensor | None:
    if not (_is_lazy(x) and _is_lazy(src) and dim in ROW_AXES):
        return None
    column = _column_of(index, src, torch.long)
    if column is None or index.shape != src.shape or x.shape[1] != src.shape[1]:
        return None
    before, added = x._recipe, src._recipe
    x._matrix, x._recipe = None, lambda w: before(w).index_add(0, column[:, 0], added(w))
    return x


def _scaled(x: LooksDense, factor: Any, operation: Callable[..., Tensor]) -> Tensor | None:
    if not _is_lazy(x):
        return None
    if not isinstance(factor, int | float) and (factor := _column_of(factor, x, x.dtype)) is None:
        return None
    rows = x._recipe
    return LooksDense(x.shape, x, lambda w: operation(rows(w), factor))


def _multiply(first: Any, second: Any) -> Tensor | None:
    x, factor = (first, second) if isinstance(first, LooksDense) else (second, first)
    return _scaled(x, factor, torch.mul)


def _divide(x: Any, divisor: Any) -> Tensor | None:
    return _scaled(x, divisor, torch.div)


def _add(first: Any, second: Any) -> Tensor | None:
    if not (_is_lazy(first) and _is_lazy(second) and first.shape == second.shape):
        return None
    one, other = first._recipe, second._recipe
    return LooksDense(first.shape, first, lambda w: one(w) + other(w))


_PRODUCTS = (torch.matmul, torch.mm, torch.spmm, Tensor.matmul, Tensor.mm, Tensor.__matmul__)
SHORTCUTS: dict[Any, Callable[..., Tensor | None]] = {
    F.dropout: _dropout,
    F.linear: _linear,
    **dict.fromkeys((*_PRODUCTS, torch._C._sparse._sparse_mm), _product),  # type: ignore[attr-defined]
    **dict.fromkeys((Tensor.float, Tensor.contiguous), _unchanged),
    **dict.fromkeys((Tensor.index_select, torch.index_select), _gather),
    Tensor.new_zeros: _zeros,
    Tensor.new_ones: _ones,
    Tensor.expand_as: _expand_as,
    Tensor.scatter_add_: _scatter_add,
    **dict.fromkeys((Tensor.mul, Tensor.__mul__, Tensor.__rmul__, torch.mul), _multiply),
    **dict.fromkeys((Tensor.div, Tensor.__truediv__, torch.div), _divide),
    **dict.fromkeys((Tensor.add, Tensor.__add__, torch.add), _add),
}
