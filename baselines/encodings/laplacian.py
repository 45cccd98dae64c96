"""Node: the smoothest eigenvectors of the normalised Laplacian (Dwivedi et al. 2023)."""

from torch import Tensor

from harness.model import Choice, Graph, NodeEncoding
from harness.model.encodings import laplacian_eigenvectors


class Laplacian(NodeEncoding):
    """Departures: each connected component is solved alone, and training does not flip the signs.

    Flipping teaches a model to ignore signs that differ between graphs, and here there is one.
    """

    revision = 2
    display_name = "Laplacian"
    space = {"count": Choice(8, 16, 64)}

    def __init__(self, graph: Graph, count: int = 16) -> None:
        super().__init__(graph)
        self.count = count

    def forward(self) -> Tensor:
        return laplacian_eigenvectors(self.graph, self.count)
