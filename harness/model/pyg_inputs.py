"""The tensors that a wrapped PyG module is called with."""

from torch import Tensor

from harness.model.graph import Graph


class PyGInputs:
    """Each pass gets them whole, although `Dropout(inplace=True)` or the like changed them."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._tensors: tuple[Tensor, ...] = ()

    def fresh(self) -> tuple[Tensor, ...]:
        if not self._tensors or any(x._version for x in self._tensors):
            self._tensors = (self._graph.dense_x.clone(), self._graph.edge_index.clone())
        return self._tensors
