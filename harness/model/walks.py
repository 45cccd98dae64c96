"""Powers of an adjacency matrix, applied to a separate projection of the features for each."""

from torch import Tensor

from harness.model.layers import take_rows
from harness.ops.matrix import SparseMatrix


def walk(adjacency: SparseMatrix, values: Tensor, steps: int, nodes: Tensor | None) -> Tensor:
    """The rows of `nodes` in A^steps · values. The last step computes no other row."""
    if steps == 0:
        return take_rows(values, nodes)
    for _ in range(steps - 1):
        values = adjacency @ values
    return take_rows(adjacency, nodes) @ values
