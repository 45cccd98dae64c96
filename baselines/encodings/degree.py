"""Node: a control that gives only the degree, in bins that double in width."""

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.model import NodeEncoding

BINS = 12


class Degree(NodeEncoding):
    """The bins hold the undirected degrees 0, 1, 2 to 3, 4 to 7, and so on.

    An edge counts by its weight, in units of the mean weight.
    """

    revision = 2
    display_name = "Degree"

    def forward(self) -> Tensor:
        links = self.graph.weighted_links
        mean = torch.as_tensor(links.data.mean() if links.nnz else 1.0)
        degrees = (
            torch.as_tensor(links.sum(axis=1)) / self.graph.fitted("unit", lambda: mean).item()
        )
        lower_bounds = 2.0 ** torch.arange(BINS - 1)
        return F.one_hot(torch.bucketize(degrees, lower_bounds, right=True), BINS)
