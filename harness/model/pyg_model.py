"""The wrapper that makes a plain PyG module a `Model`."""

import inspect
from functools import cached_property
from typing import Any, ClassVar

from torch import Tensor, nn

from harness.errors import InterfaceError
from harness.model.base import Model
from harness.model.graph import Graph
from harness.ops.looks_dense import LooksDense
from harness.ops.matrix import SparseMatrix

NAMES_OF_DATA = ("data", "batch", "graph")


class PyGModel(Model):
    """Define `build`, to return a module that takes `(x, edge_index)`, or with `edge_weight` too.

    A module that takes `(data)` gets those three in a PyG `Data`, with no labels or masks.
    """

    sparse_features: ClassVar[bool] = True
    """Whether dropout and linear maps skip the zeros of `x`. False gives a plain tensor."""

    def __init__(self, graph: Graph, **settings: Any) -> None:
        super().__init__(graph)
        self._copies: dict[str, Tensor] = {}
        self.network = self.build(graph.num_features, graph.num_classes, **settings)

    @cached_property
    def _arguments(self) -> list[str]:
        """Found on first use: a subclass with its own `forward` may call the module as it likes."""
        if not callable(self.network):
            raise InterfaceError(f"build of {type(self).__name__} must return a torch module")
        return _arguments_of(self.network, self.graph.has_edge_weights)

    def build(self, features: int, classes: int, *args: Any, **settings: Any) -> nn.Module:
        """Return the module. Further arguments, which need defaults, are the model's settings."""
        raise InterfaceError(f"{type(self).__name__} must define build(features, classes)")

    def forward(self, nodes: Tensor) -> Tensor:
        inputs = [self._input(name) for name in self._arguments if name != "edge_weight"]
        named = {name: self._input(name) for name in self._arguments if name == "edge_weight"}
        logits = self.network(*inputs, **named)
        if not isinstance(logits, Tensor):
            raise InterfaceError(
                f"the module returned a {type(logits).__name__}; return the logits alone"
            )
        return logits[nodes]

    def _input(self, name: str) -> Any:
        if name == "data":
            from harness.model.pyg_data import data_of

            return data_of(self._input("x"), self._whole, self.graph.has_edge_weights)
        if name != "x":
            return self._whole(name)
        if self.sparse_features and isinstance(self.graph.x, SparseMatrix):
            return LooksDense(self.graph.x, lambda: self._whole("dense_x"))
        return self._whole("dense_x")

    def _whole(self, name: str) -> Tensor:
        """An input as the graph has it, although `Dropout(inplace=True)` changed the last copy."""
        if name not in self._copies or self._copies[name]._version:
            self._copies[name] = getattr(self.graph, name).clone()
        return self._copies[name]


def _arguments_of(module: nn.Module, has_edge_weights: bool) -> list[str]:
    try:
        parameters = inspect.signature(getattr(module, "forward", module)).parameters
    except ValueError:  # a scripted module may have no signature
        return ["x", "edge_index"]
    ordered = [p for p in parameters.values() if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    required = [p.name for p in ordered if p.default is p.empty and p.kind is not p.VAR_POSITIONAL]
    if len(required) == 1 and (len(ordered) == 1 or required[0] in NAMES_OF_DATA):
        return ["x" if required[0] in ("x", "input") else "data"]
    if extra := [name for name in required[2:] if name != "edge_weight"]:
        raise InterfaceError(
            f"the module's forward needs {extra[0]!r}; give it a default, or take (data), "
            "(x, edge_index) or (x, edge_index, edge_weight)"
        )
    # PyG's GAT, GIN and GraphSAGE models accept weights, and say that they ignore them.
    usable = "edge_weight" in parameters and getattr(module, "supports_edge_weight", True)
    weighted = "edge_weight" in required or (usable and has_edge_weights)
    return ["x", "edge_index", *["edge_weight"] * weighted]
