"""Boosted trees on a node's own features alone, as a control for what the graph adds."""

from scipy import sparse

from harness.baselines.boosted_trees import BoostedTrees
from harness.model import Choice
from harness.model.graph import normalised_features


class ColumnTrees(BoostedTrees):
    revision = 2
    reads_edges = False
    space = {
        name: values
        for name, values in BoostedTrees.space.items()
        if name not in ("hops", "extremes")
    } | {"edges": Choice("undirected")}
    defaults = {"hops": 0, "extremes": False}

    def columns_of(self, hops: int, extremes: bool) -> sparse.csr_array:
        return normalised_features(self.graph)
