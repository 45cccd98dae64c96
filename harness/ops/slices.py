"""Keeps the row slices of a constant matrix, since every epoch asks for the same ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

from harness.ops.devices import is_host

# The training nodes, the validation nodes and all nodes.
KEPT_SLICES = 3
Slice = TypeVar("Slice")


@dataclass
class _Kept(Generic[Slice]):
    """`asked_with` is the tensor that last asked for these rows, at its `version` then."""

    rows: Tensor
    value: Slice
    asked_with: Tensor | None = None
    version: int = 0


class KeptSlices(Generic[Slice]):
    def __init__(self) -> None:
        self._kept: list[_Kept[Slice]] = []

    def get(self, rows: Tensor, take: Callable[[Tensor], Slice]) -> Slice:
        for kept in self._kept:
            if kept.asked_with is rows and kept.version == rows._version:
                return kept.value
        found = next((kept for kept in self._kept if torch.equal(kept.rows, rows)), None)
        if found is None:
            if torch.is_inference_mode_enabled():  # what is made there cannot be trained on later
                return take(rows)
            found = _Kept(rows.clone(), take(rows))
            self._kept = [found, *self._kept][:KEPT_SLICES]
        # On a card, comparing the rows means waiting for it. The CPU compares them every time,
        # which also notices a change made through NumPy.
        if not is_host(rows.device) and not rows.is_inference():
            found.asked_with, found.version = rows, rows._version
        return found.value
