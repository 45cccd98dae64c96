"""Where the non-zeros of a sparse matrix are, and the two products that follow from that."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from harness.ops.devices import is_host
from harness.ops.row_tree import RowTree
from harness.ops.slices import KeptSlices

SUM_MODE = 0  # embedding_bag's number for "sum"


class Pattern:
    """A CSR layout. Matrices that differ in values alone share one."""

    def __init__(self, layout: sparse.csr_array, device: torch.device) -> None:
        self.shape: tuple[int, int] = layout.shape
        self.device = device
        self.offsets = self._tensor(layout.indptr)
        self.columns = self._tensor(layout.indices)
        self._slices: KeptSlices[tuple[Pattern, Tensor]] = KeptSlices()
        self._repeated: dict[int, Pattern] = {}

    def _tensor(self, indices: np.ndarray) -> Tensor:
        return torch.as_tensor(indices.astype(np.int32, copy=False), device=self.device)

    def _numbered(self) -> sparse.csr_array:
        positions = np.arange(len(self.columns), dtype=np.int32)
        layout = (positions, self.columns.cpu().numpy(), self.offsets.cpu().numpy())
        return sparse.csr_array(layout, shape=self.shape)

    @cached_property
    def rows(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff())

    @cached_property
    def row_tree(self) -> RowTree:
        return RowTree(self.offsets.diff().cpu().numpy(), self.device)

    @cached_property
    def transposed(self) -> tuple[Pattern, Tensor]:
        """The transpose, and the position here of each of its entries."""
        layout = self._numbered().T.tocsr()
        return Pattern(layout, self.device), self._tensor(layout.data)

    def take(self, rows: Tensor) -> tuple[Pattern, Tensor]:
        """Some rows, and the position here of each of their entries."""
        return self._slices.get(rows, self._take)

    def _take(self, rows: Tensor) -> tuple[Pattern, Tensor]:
        layout = self._numbered()[rows.cpu().numpy()]
        return Pattern(layout, self.device), self._tensor(layout.data)

    def repeated(self, times: int) -> Pattern:
        """Copies along the diagonal, so that one product serves all of an attention's heads."""
        if times == 1:
            return self
        if times not in self._repeated:
            one, copies = self._numbered(), np.arange(times)[:, None]
            columns = (one.indices + copies * self.shape[1]).ravel()
            offsets = np.append(one.indptr[:-1] + copies * one.nnz, len(columns))
            shape = (times * self.shape[0], times * self.shape[1])
            layout = sparse.csr_array((np.ones(len(columns), bool), columns, offsets), shape)
            self._repeated[times] = Pattern(layout, self.device)
        return self._repeated[times]

    def multiply(self, values: Tensor | None, dense: Tensor) -> Tensor:
        dense = dense.detach().contiguous()
        values = None if values is None else values.detach()
        if not is_host(self.device):
            return self.row_tree.reduce(dense, self.columns, values)
        # embedding_bag is a CSR product, and is faster than torch.sparse.mm at our widths.
        return F.embedding_bag(
            self.columns,
            dense,
            self.offsets,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )

    def sample(self, left: Tensor, right: Tensor) -> Tensor:
        """The entries of `left @ right.T` at the non-zeros."""
        if not is_host(self.device):
            # That is the gradient of embedding_bag's weights, whose kernel never waits.
            return torch.ops.aten._embedding_bag_per_sample_weights_backward(
                left, right.contiguous(), self.columns, self.offsets, self.rows, SUM_MODE
            )
        if padding := -left.shape[1] % 8:  # the kernel is several times slower on ragged widths
            left, right = F.pad(left, (0, padding)), F.pad(right, (0, padding))
        zeros = left.new_zeros(len(self.columns))
        mask = torch.sparse_csr_tensor(
            self.offsets, self.columns, zeros, self.shape, check_invariants=False
        )
        return torch.sparse.sampled_addmm(mask, left, right.T, beta=0).values().clone()
