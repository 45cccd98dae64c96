"""The `Data` that a wrapped module is given. Apart, since PyG takes seconds to import."""

from collections.abc import Callable

from torch import Tensor
from torch_geometric.data import Data


def data_of(x: Tensor, tensor: Callable[[str], Tensor], has_edge_weights: bool) -> Data:
    class Weighted(Data):
        """The weights are fetched when they are read, which tells the table that they were."""

        @property
        def edge_weight(self) -> Tensor:
            return self["edge_weight"] if "edge_weight" in self else tensor("edge_weight")

    return (Weighted if has_edge_weights else Data)(x=x, edge_index=tensor("edge_index"))
