"""The scripts that people usually write: dense features, input dropout and `edge_index`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import degree

from harness.baselines.layers.transformer import TransformerLayer
from harness.model import Graph
from harness.model.hops import distances_among
from harness.model.space import Settings
from heterpos import Tree2Token


class GCN(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = GCNConv(features, 64), GCNConv(64, classes)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = self.first(F.dropout(x, 0.5, self.training), edge_index).relu()
        return self.second(F.dropout(h, 0.5, self.training), edge_index)


class SAGE(GCN):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__(features, classes)
        self.first, self.second = SAGEConv(features, 64), SAGEConv(64, classes)


class GAT(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first = GATConv(features, 8, heads=8, dropout=0.6)
        self.second = GATConv(64, classes, dropout=0.6)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = F.elu(self.first(F.dropout(x, 0.6, self.training), edge_index))
        return self.second(F.dropout(h, 0.6, self.training), edge_index)


class OnAGraph(nn.Module):
    """A module that takes `x` and `edge_index`, at its own sizes whatever the settings are."""

    def __init__(self, module: Callable[[int, int], nn.Module], graph: Graph, *_: Settings) -> None:
        super().__init__()
        self.module = module(graph.num_features, graph.num_classes)
        self.inputs = graph.dense_x, graph.edge_index

    def forward(self, nodes: Tensor) -> Tensor:
        return self.module(*self.inputs)[nodes]


class PlainMLP(nn.Module):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        self.x = graph.dense_x
        self.first = nn.Linear(graph.num_features, settings["width"])
        self.second = nn.Linear(settings["width"], graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.first(F.dropout(self.x[nodes], 0.5, self.training)).relu()
        return self.second(F.dropout(h, 0.5, self.training))


class PlainMPformer(nn.Module):
    """Dense tokens made once, then torch's own encoder layer on every token of `nodes`."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        width = settings["width"]
        self.tokens = Tree2Token().tokens(graph, graph.dense_x, None).transpose(0, 1).contiguous()
        self.frequency = (width / 10000) ** torch.arange(3.0, device=graph.device)[:, None]
        self.project = nn.Linear(graph.num_features, width)
        self.position = nn.ModuleList(nn.Linear(3 * width, width, bias=False) for _ in range(3))
        self.layer = nn.TransformerEncoderLayer(
            width, 2, 2 * width, 0.5, batch_first=True, norm_first=True
        )
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, graph.num_classes))

    def forward(self, nodes: Tensor) -> Tensor:
        x = self.project(F.dropout(self.tokens[nodes], 0.5, self.training))
        z = torch.cat([x, (x * self.frequency).sin(), (x * self.frequency).cos()], dim=-1)
        z = torch.stack([weight(z[:, m]) for m, weight in enumerate(self.position)], dim=1)
        return self.classify(self.layer(z)[:, 0])


class PlainGraphormer(nn.Module):
    """An embedding of the whole distance matrix, as the mask of torch's own attention."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        width, self.heads = settings["width"], settings["heads"]
        self.x = graph.dense_x
        nodes = torch.arange(graph.num_nodes, device=graph.device)
        self.distances = distances_among(graph, nodes, 5).long()
        self.degrees = degree(graph.edge_index[0], graph.num_nodes).long().clamp(max=63)
        self.project, self.bias = nn.Linear(graph.num_features, width), nn.Embedding(7, self.heads)
        self.incoming, self.outgoing = nn.Embedding(64, width), nn.Embedding(64, width)
        self.layers = nn.ModuleList(TransformerLayer(width, 0.5) for _ in range(settings["depth"]))
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, graph.num_classes))

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(F.dropout(self.x, 0.5, self.training))
        h = h + self.incoming(self.degrees) + self.outgoing(self.degrees)
        bias = self.bias(self.distances).permute(2, 0, 1)[None]

        def attend(*inputs: Tensor) -> Tensor:
            query, key, value = (x.view(1, len(x), self.heads, -1).transpose(1, 2) for x in inputs)
            attended = F.scaled_dot_product_attention(query, key, value, bias)
            return attended[0].transpose(0, 1).flatten(1)

        for layer in self.layers:
            h = layer(h, attend)
        return self.classify(h[nodes])
