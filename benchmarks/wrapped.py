"""Times an epoch of an unchanged PyG module: wrapped in a PyGModel, and in a plain script."""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import pandas as pd
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import APPNP, GIN, FAConv, GraphSAGE

from benchmarks.epochs import ROUNDS, script_epoch, seconds_each
from benchmarks.plain import GAT, GCN, OnAGraph
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.fit.process import prepare_torch
from harness.fit.training import Trainer
from harness.model import Graph, PyGModel
from harness.planning.cells import supervision_of

RATES = {"lr": 0.01, "weight_decay": 5e-4}


class PageRankNet(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(features, 64), nn.Linear(64, classes)
        self.propagate = APPNP(10, 0.1)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = self.first(F.dropout(x, 0.5, self.training)).relu()
        return self.propagate(self.second(F.dropout(h, 0.5, self.training)), edge_index)


class FAGCN(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(features, 32), nn.Linear(32, classes)
        self.layers = nn.ModuleList(FAConv(32, eps=0.3, dropout=0.5) for _ in range(2))

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = self.first(F.dropout(x, 0.5, self.training)).relu()
        h = first = F.dropout(h, 0.5, self.training)
        for layer in self.layers:
            h = layer(h, first, edge_index)
        return self.last(h)


class Published(nn.Module):
    """One of PyG's own two-layer models, after a dropout on its input."""

    def __init__(self, model: type, rate: float, features: int, classes: int) -> None:
        super().__init__()
        self.rate, self.model = rate, model(features, 64, 2, classes, dropout=0.5)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.model(F.dropout(x, self.rate, self.training) if self.rate else x, edge_index)


GROUPS: dict[str, dict[str, Callable[[int, int], nn.Module]]] = {
    "project-first": {"GCN": GCN, "GAT": GAT, "APPNP": PageRankNet, "FAGCN": FAGCN},
    "aggregate-first": {
        "GraphSAGE": partial(Published, GraphSAGE, 0.0),
        "GraphSAGE, input dropout": partial(Published, GraphSAGE, 0.5),
        "GIN": partial(Published, GIN, 0.0),
        "GIN, input dropout": partial(Published, GIN, 0.5),
    },
}
MODULES = {name: module for group in GROUPS.values() for name, module in group.items()}


def wrapped_epoch(module: nn.Module, graph: Graph, dataset: Dataset) -> Callable[[], object]:
    class Wrapped(PyGModel):
        def build(self, *_: object, **__: object) -> nn.Module:
            return module

    trainer = Trainer(Wrapped(graph), supervision_of(dataset, 0), RATES)
    return trainer.epochs().__next__


def times_faster(name: str, dataset: Dataset) -> float:
    """The two take turns, so that a busy moment of the machine slows them alike."""
    graph = Graph(dataset.features, dataset.links, dataset.target.width)
    plain = script_epoch(OnAGraph(MODULES[name], graph), dataset, RATES, careful=False)
    wrapped = wrapped_epoch(MODULES[name](graph.num_features, graph.num_classes), graph, dataset)
    plain(), wrapped()
    return median(seconds_each(plain) / seconds_each(wrapped) for _ in range(ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wrapped", description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["cora", "citeseer", "actor", "chameleon"])
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    options = parser.parse_args()
    prepare_torch()
    datasets = list(map(load_dataset, options.datasets))
    for group in options.groups:
        ratios = pd.DataFrame(
            {
                data.name: {name: times_faster(name, data) for name in GROUPS[group]}
                for data in datasets
            }
        )
        mean = np.exp(np.log(ratios.to_numpy()).mean())
        print(f"{ratios.round(1)}\n{group}: {mean:.2f} times faster, in the geometric mean")


if __name__ == "__main__":
    main()
