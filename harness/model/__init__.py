"""Everything a model may use. The stable names are listed in docs/own-model.md."""

from harness.model.base import Method, Model, Training
from harness.model.graph import Graph
from harness.model.layers import Linear, dropout, take_rows
from harness.model.position import NodeEncoding, PairEncoding, TokenEncoding
from harness.model.pyg_model import PyGModel
from harness.model.space import Choice, Integer, LogUniform, Uniform, When
from harness.ops.matrix import Matrix, SparseMatrix

__all__ = [
    "Choice",
    "Graph",
    "Integer",
    "Linear",
    "LogUniform",
    "Matrix",
    "Method",
    "Model",
    "NodeEncoding",
    "PairEncoding",
    "PyGModel",
    "SparseMatrix",
    "TokenEncoding",
    "Training",
    "Uniform",
    "When",
    "dropout",
    "take_rows",
]
