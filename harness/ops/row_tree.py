"""Sums over the rows of a sparse matrix on a graphics card, in a fixed order.

Atomic additions would make a fit differ from run to run, and one thread for each row would leave
the card waiting for the largest hub. So rows are cut into short pieces, the pieces are summed, and
then their sums are, until each row has one.
"""

import math
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

LONGEST_PIECE = 48


class RowTree:
    """`lengths` holds the number of entries in each row."""

    def __init__(self, lengths: np.ndarray, device: torch.device) -> None:
        longest = max(int(lengths.max(initial=0)), 2)
        levels = math.ceil(math.log(longest, LONGEST_PIECE))
        piece = math.ceil(longest ** (1 / levels))
        self._starts = [_tensor(starts, device) for starts in _piece_starts(lengths, piece)]
        most_inputs = max(int(lengths.sum()), len(self._starts[0]))
        self._positions = torch.arange(most_inputs, dtype=torch.int32, device=device)

    def reduce(
        self,
        table: Tensor,
        indices: Tensor | None = None,
        weights: Tensor | None = None,
        mode: Literal["sum", "max"] = "sum",
    ) -> Tensor:
        """Entry k of the matrix stands for `weights[k] * table[indices[k]]`, or for `table[k]`."""
        for starts in self._starts:
            if indices is None:
                indices = self._positions[: len(table)]
            table = F.embedding_bag(indices, table, starts, mode=mode, per_sample_weights=weights)
            indices = weights = None
        return table


def _piece_starts(lengths: np.ndarray, piece: int) -> list[np.ndarray]:
    """For each level, where each of its pieces starts. An empty row has one empty piece."""
    levels = []
    while True:
        pieces = np.maximum(-(-lengths // piece), 1)
        row_starts = np.cumsum(lengths) - lengths
        first_pieces = np.cumsum(pieces) - pieces
        place_in_row = np.arange(pieces.sum()) - np.repeat(first_pieces, pieces)
        levels.append(np.repeat(row_starts, pieces) + piece * place_in_row)
        if (pieces == 1).all():
            return levels
        lengths = pieces


def _tensor(indices: np.ndarray, device: torch.device) -> Tensor:
    return torch.as_tensor(indices.astype(np.int32), device=device)
