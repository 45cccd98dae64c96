"""Compare a class of your own with GCN on a PyG graph. The same lines work in a notebook."""

from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GraphSAGE

import harness
from harness.model import PyGModel


class MySage(PyGModel):
    def build(self, features, classes, width=16):
        return GraphSAGE(features, width, 2, classes)


data = KarateClub()[0]
del data.train_mask  # without masks, ten stratified splits are made
scores = harness.run(["gcn", MySage], {"karate": data}, suite="demo", trials=2)
print(scores.groupby("model").test.agg(["mean", "std"]))
