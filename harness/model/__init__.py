"""Everything a model may use. The stable names are listed in docs/own-model.md."""

from harness.model.base import Model, PyGModel
from harness.model.graph import Graph
from harness.model.layers import Linear, dropout, take_rows
from harness.model.space import Choice, LogUniform, Uniform
from harness.ops.matrix import Matrix, SparseMatrix

__all__ = [
    "Choice",
    "Graph",
    "Linear",
    "LogUniform",
    "Matrix",
    "Model",
    "PyGModel",
    "SparseMatrix",
    "Uniform",
    "dropout",
    "take_rows",
]
