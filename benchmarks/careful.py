"""The best that PyG offers a careful user: CSR features and adjacency, normalised once."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from harness.model import Graph
from harness.model.space import Settings


def _dropped(x: Tensor, rate: float, training: bool) -> Tensor:
    values = F.dropout(x.values(), rate, training)
    return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)


class CarefulGCN(nn.Module):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        self.x = graph.dense_x.to_sparse_csr()
        self.adjacency = to_torch_csr_tensor(graph.edge_index.flip(0), size=graph.num_nodes)
        self.first = GCNConv(graph.num_features, settings["width"], cached=True)
        self.second = GCNConv(settings["width"], graph.num_classes, cached=True)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.first(_dropped(self.x, 0.5, self.training), self.adjacency).relu()
        return self.second(F.dropout(h, 0.5, self.training), self.adjacency)[nodes]


class CarefulGAT(nn.Module):
    """GATConv has no fused product for a CSR adjacency, so it keeps `edge_index`."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        self.x = graph.dense_x.to_sparse_csr()
        self.edges, _ = add_self_loops(graph.edge_index, num_nodes=graph.num_nodes)
        self.first = GATConv(graph.num_features, 8, heads=8, dropout=0.6, add_self_loops=False)
        self.second = GATConv(64, graph.num_classes, dropout=0.6, add_self_loops=False)

    def forward(self, nodes: Tensor) -> Tensor:
        h = F.elu(self.first(_dropped(self.x, 0.6, self.training), self.edges))
        return self.second(F.dropout(h, 0.6, self.training), self.edges)[nodes]
