"""Times an epoch of deep GCN, SAGE and GAT on one thread, beside PyG and their products alone.

Each has 12 layers of width 64, with batch norm and residuals, as Luo et al. use on minesweeper.
"""

import argparse
from statistics import median
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from benchmarks.epochs import ROUNDS, Epoch, make_epoch, script_epoch, seconds_each
from harness.data.load import load_dataset
from harness.fit.process import prepare_torch
from harness.model import Graph
from harness.model.space import Settings
from harness.plugins.find import find_model
from harness.plugins.settings import pin

DEPTH, WIDTH, RATE = 12, 64, 0.2
DEEP: Settings = {
    **{"depth": DEPTH, "width": WIDTH, "dropout": RATE, "input_dropout": 0.0, "features": "raw"},
    **{"norm": "batch", "residual": True, "classifier": True},
}
OF_GAT: Settings = {"heads": 1, "attention_dropout": 0.0, "activation": "relu"}
LAYERS = {"gcn": GCNConv, "sage": SAGEConv, "gat": GATConv}


class DeepPyG(nn.Module):
    """A careful user normalises once, and gives a CSR matrix to the layers that gain by one."""

    def __init__(self, name: str, graph: Graph, careful: bool) -> None:
        super().__init__()
        self.x, self.edges = graph.dense_x, graph.edge_index
        options: dict[str, Any] = {"cached": True} if careful and name == "gcn" else {}
        if careful and name == "gat":
            self.edges, options = add_self_loops(self.edges)[0], {"add_self_loops": False}
        elif careful:
            self.edges = to_torch_csr_tensor(self.edges.flip(0), size=graph.num_nodes)
        inputs = [graph.num_features, *[WIDTH] * (DEPTH - 1)]
        self.layers = nn.ModuleList(LAYERS[name](size, WIDTH, **options) for size in inputs)
        self.skips = nn.ModuleList(nn.Linear(size, WIDTH, bias=False) for size in inputs)
        self.norms = nn.ModuleList(nn.BatchNorm1d(WIDTH) for _ in inputs)
        self.classify = nn.Linear(WIDTH, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.x
        for layer, skip, norm in zip(self.layers, self.skips, self.norms, strict=True):
            h = F.dropout(norm(layer(h, self.edges) + skip(h)).relu(), RATE, self.training)
        return self.classify(h[nodes])


def products_alone(name: str, graph: Graph) -> Epoch:
    """The hidden layers' products by torch's own kernels: forward, backward and validation."""
    h, weight = torch.randn(graph.num_nodes, WIDTH), torch.randn(WIDTH, WIDTH)
    adjacency, maps = graph.adjacency(self_loops=name != "sage"), 3 if name == "sage" else 2

    def epoch() -> None:
        for _ in range(DEPTH - 1):
            for _ in range(maps):
                h @ weight, h @ weight.T, h.T @ h, h @ weight
            adjacency @ h, adjacency @ h, adjacency @ h

    return epoch


def measure(name: str, source: str) -> dict[str, float]:
    dataset = load_dataset(source)
    graph = Graph(dataset.features, dataset.links, dataset.target.width)
    settings = pin(find_model(name), DEEP | (OF_GAT if name == "gat" else {}), name)
    epochs = {"ours": make_epoch(name, "fast", dataset, settings)}
    for version, careful in (("plain", False), ("careful", True)):
        epochs[version] = script_epoch(DeepPyG(name, graph, careful), dataset, settings, careful)
    epochs["products"] = products_alone(name, graph)
    for epoch in epochs.values():
        epoch()
    rounds = [{v: seconds_each(epoch) for v, epoch in epochs.items()} for _ in range(ROUNDS)]
    return {version: median(times[version] for times in rounds) for version in epochs}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.deep", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=LAYERS, default=list(LAYERS))
    parser.add_argument("--datasets", nargs="+", default=["minesweeper", "tolokers"])
    options = parser.parse_args()
    prepare_torch()
    for source in options.datasets:
        for name in options.models:
            found = measure(name, source)
            times = (f"{v} {1e3 * s:.0f} ms ({s / found['ours']:.1f}x)" for v, s in found.items())
            print(f"{name} on {source}:", ", ".join(times), flush=True)


if __name__ == "__main__":
    main()
