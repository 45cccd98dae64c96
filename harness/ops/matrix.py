"""Constant sparse matrices with fast products in both passes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from harness.ops.pattern import Pattern
from harness.ops.slices import KeptSlices

# Above this share of non-zeros a dense product is faster on a CPU.
DENSE_ABOVE = 0.25
# The dense tensors that `as_matrix` made. Only those are known never to change.
DENSE_SLICES = WeakTensorKeyDictionary()


@dataclass
class _Derived:
    """What has been computed from one version of a matrix's values."""

    values: Tensor
    version: int
    transpose: SparseMatrix | None = None
    slices: KeptSlices[SparseMatrix] = field(default_factory=KeptSlices)


class SparseMatrix:
    """A CSR matrix. `matrix @ dense` has gradients for `dense` and for the stored values."""

    def __init__(self, pattern: Pattern, values: Tensor) -> None:
        self.pattern = pattern
        self.values = values
        self.shape = pattern.shape
        self._derived: _Derived | None = None

    @classmethod
    def from_scipy(cls, matrix: sparse.sparray, device: torch.device) -> SparseMatrix:
        layout = sparse.csr_array(matrix, dtype=np.float32).sorted_indices()
        return cls(Pattern(layout, device), torch.as_tensor(layout.data, device=device))

    def with_values(self, values: Tensor) -> SparseMatrix:
        return SparseMatrix(self.pattern, values)

    @property
    def T(self) -> SparseMatrix:
        derived = self._current()
        if derived.transpose is None:
            pattern, positions = self.pattern.transposed
            derived.transpose = SparseMatrix(pattern, self.values.index_select(0, positions))
        return derived.transpose

    def take(self, rows: Tensor) -> SparseMatrix:
        return self._current().slices.get(rows, self._take)

    def _current(self) -> _Derived:
        """Nothing is kept of values that are learned, or that have changed since."""
        values, kept = self.values, self._derived
        if values.requires_grad or torch.is_inference_mode_enabled() or values.is_inference():
            return _Derived(values, 0)
        if kept is None or kept.values is not values or kept.version != values._version:
            kept = self._derived = _Derived(values, values._version)
        return kept

    def _take(self, rows: Tensor) -> SparseMatrix:
        pattern, positions = self.pattern.take(rows)
        return SparseMatrix(pattern, self.values.index_select(0, positions))

    def to_dense(self) -> Tensor:
        where = (self.pattern.rows.long(), self.pattern.columns.long())
        return self.values.new_zeros(self.shape).index_put(where, self.values, accumulate=True)

    def __matmul__(self, dense: Tensor) -> Tensor:
        if dense.dtype != self.values.dtype:  # after `.double()`, or under autocast
            wider = torch.promote_types(dense.dtype, self.values.dtype)
            return (self.with_values(self.values.to(wider)) @ dense.to(wider)).to(dense.dtype)
        if not torch.is_grad_enabled():
            return self.pattern.multiply(self.values, dense)
        return _Product.apply(self.values, dense, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, dense: Tensor, matrix: SparseMatrix) -> Tensor:
        context.matrix = matrix
        context.save_for_backward(dense if values.requires_grad else None)
        return matrix.pattern.multiply(values, dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        # Made of differentiable operations, so that a gradient can be differentiated in turn.
        matrix, (dense,) = context.matrix, context.saved_tensors
        for_values, for_dense, _ = context.needs_input_grad
        return (
            SampledProduct.apply(gradient, dense, matrix.pattern) if for_values else None,
            matrix.T @ gradient if for_dense else None,
            None,
        )


class SampledProduct(torch.autograd.Function):
    """`pattern.sample(left, right)`, with gradients."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, pattern: Pattern) -> Tensor:
        context.pattern = pattern
        context.save_for_backward(left, right)
        return pattern.sample(left.contiguous(), right)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        left, right = context.saved_tensors
        matrix = SparseMatrix(context.pattern, gradient.contiguous())
        return matrix @ right, matrix.T @ left, None


Matrix = Tensor | SparseMatrix


def as_matrix(matrix: sparse.sparray, device: torch.device) -> Matrix:
    """Store a matrix in whichever form multiplies faster."""
    if matrix.nnz > DENSE_ABOVE * matrix.shape[0] * matrix.shape[1]:
        dense = torch.as_tensor(matrix.astype(np.float32).toarray(), device=device)
        DENSE_SLICES[dense] = KeptSlices()
        return dense
    return SparseMatrix.from_scipy(matrix, device)
