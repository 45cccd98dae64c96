"""The graph transformers as people usually write them: dense features and PyG's layers.

Each has the parts and the parameters of our model at its defaults.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, GPSConv, SimpleConv, TransformerConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, degree, scatter, softmax

from harness.baselines.exphormer import EDGE_KINDS, expander
from harness.baselines.nodeformer import GUMBEL_SAMPLES, TEMPERATURE, orthogonal_gaussians
from harness.fit.memory import CPU
from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors
from harness.model.space import Settings
from heterpos import HeterPos


class Plain(nn.Module):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        self.x, self.edges, self.rate = graph.dense_x, graph.edge_index, settings["dropout"]
        self.project = nn.Linear(graph.num_features, settings["width"])
        self.classify = nn.Linear(settings["width"], graph.num_classes)

    def drop(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.rate, self.training)


def propagate(x: Tensor, edges: Tensor, self_loops: bool = True) -> Tensor:
    edges, weights = gcn_norm(edges, num_nodes=len(x), add_self_loops=self_loops)
    return SimpleConv()(x, edges, weights)


def hop_tokens(graph: Graph, x: Tensor, hops: int) -> Tensor:
    tokens, adjacency = [x], graph.adjacency("gcn", self_loops=True)
    for _ in range(hops):
        tokens.append(adjacency @ tokens[-1])
    return torch.stack(tokens, dim=1)


def encoder_layer(settings: Settings, activation: str) -> nn.Module:
    width, heads, rate = settings["width"], settings["heads"], settings["dropout"]
    return nn.TransformerEncoderLayer(
        width, heads, 2 * width, rate, activation, batch_first=True, norm_first=True
    )


def feed_forward(width: int, rate: float) -> nn.Module:
    return nn.Sequential(
        nn.Linear(width, 2 * width), nn.ReLU(), nn.Dropout(rate), nn.Linear(2 * width, width)
    )


def linear_attention(query: Tensor, key: Tensor, value: Tensor, base: Tensor) -> Tensor:
    query, key = query / query.norm(), key / key.norm()
    return (base + query @ (key.T @ value)) / (len(key) + query @ key.sum(0))[:, None]


class PlainMPformerPlus(nn.Module):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        width, hops, self.rate = settings["width"], settings["hops"], settings["dropout"]
        self.tokens = hop_tokens(graph, graph.dense_x, hops)
        self.gates = self.tokens.new_tensor([settings["own_gate"]] + [1.0] * hops)[:, None]
        self.maps = nn.ModuleList(nn.Linear(graph.num_features, width) for _ in range(hops + 1))
        self.position, self.layer = HeterPos(width, hops), encoder_layer(settings, "relu")
        self.classify = nn.Linear((hops + 1) * width, graph.num_classes)

    def forward(self, nodes: Tensor) -> Tensor:
        x = self.tokens[nodes]
        z = torch.stack([linear(x[:, hop]) for hop, linear in enumerate(self.maps)], dim=1)
        z = self.position(F.normalize(z, dim=2) * self.gates)
        joined = torch.cat([self.layer(z)[:, :1], z[:, 1:]], dim=1).flatten(1)
        return self.classify(F.dropout(joined.relu(), self.rate, self.training))


class PlainNAGphormer(nn.Module):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__()
        width = settings["width"]
        x = torch.cat([graph.dense_x, laplacian_eigenvectors(graph, settings["eigenvectors"])], 1)
        self.tokens = hop_tokens(graph, x, settings["hops"])
        self.encode = nn.Sequential(
            nn.Linear(x.shape[1], width), encoder_layer(settings, "gelu"), nn.LayerNorm(width)
        )
        self.score = nn.Linear(2 * width, 1)
        self.classify = nn.Sequential(
            nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, graph.num_classes)
        )

    def forward(self, nodes: Tensor) -> Tensor:
        tokens = self.encode(self.tokens[nodes])
        own, others = tokens[:, :1], tokens[:, 1:]
        shares = self.score(torch.cat([own.expand_as(others), others], dim=-1)).softmax(dim=1)
        return self.classify(own[:, 0] + (shares * others).sum(1))


class PlainSGFormer(Plain):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        width = settings["width"]
        self.maps = nn.Linear(width, 3 * width)
        self.first, self.second = GCNConv(graph.num_features, width), GCNConv(width, width)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.drop(self.project(self.x).relu())
        query, key, value = self.maps(h).chunk(3, dim=1)
        h = self.drop((h + linear_attention(query, key, value, len(h) * value)) / 2)
        local = self.second(self.drop(self.first(self.x, self.edges).relu()), self.edges)
        return self.classify(0.2 * h + 0.8 * local)[nodes]


class PlainDIFFormer(Plain):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        width, layers = settings["width"], range(settings["depth"])
        self.maps = nn.ModuleList(nn.Linear(width, 2 * width) for _ in layers)
        self.first_norm = nn.LayerNorm(width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in layers)

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.drop(self.first_norm(self.project(self.x)).relu())
        for maps, norm in zip(self.maps, self.norms, strict=True):
            query, key = maps(h).chunk(2, dim=1)
            update = linear_attention(query, key, h, h.sum(0)) + propagate(h, self.edges)
            h = self.drop(norm((h + update) / 2))
        return self.classify(h)[nodes]


class PlainPositioned(Plain):
    """Adds a projection of the eigenvectors to the features', and applies `layers`."""

    layers: nn.ModuleList

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        self.vectors = laplacian_eigenvectors(graph, settings["eigenvectors"])
        self.positions = nn.Linear(settings["eigenvectors"], settings["width"])

    def forward(self, nodes: Tensor) -> Tensor:
        h = self.project(self.x) + self.positions(self.vectors)
        for layer in self.layers:
            h = layer(h, self.edges)
        return self.classify(h)[nodes]


class PlainGT(PlainPositioned):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        sizes = settings["width"], settings["heads"], self.rate
        self.layers = nn.ModuleList(GTLayer(*sizes) for _ in range(settings["depth"]))


class GTLayer(nn.Module):
    def __init__(self, width: int, heads: int, rate: float) -> None:
        super().__init__()
        self.attention = TransformerConv(width, width // heads, heads, root_weight=False)
        self.attention.lin_skip.requires_grad_(False)  # PyG makes it even when it is unused
        self.mix = nn.Sequential(nn.Dropout(rate), nn.Linear(width, width))
        self.feed = feed_forward(width, rate)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(2))

    def forward(self, h: Tensor, edges: Tensor) -> Tensor:
        h = self.norms[0](h + self.mix(self.attention(h, edges)))
        return self.norms[1](h + self.feed(h))


class PlainGPS(PlainPositioned):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        width = settings["width"]
        self.layers = nn.ModuleList(
            GPSConv(width, GCNConv(width, width), settings["heads"], self.rate)
            for _ in range(settings["depth"])
        )


class PlainExphormer(Plain):
    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        width, real = settings["width"], torch.arange(graph.num_nodes)
        hub = torch.stack([real, torch.full_like(real, len(real))])
        cycles = expander(len(real), settings["cycles"]).nonzero()
        parts = [self.edges.cpu(), torch.stack([torch.tensor(x).long() for x in cycles])]
        parts.append(torch.cat([hub, hub.flip(0)], dim=1))
        self.attended = torch.cat(parts, dim=1).to(graph.device)
        counts = torch.tensor([part.shape[1] for part in parts], device=graph.device)
        self.kinds = torch.repeat_interleave(counts)
        self.virtual = nn.Parameter(torch.randn(1, width))
        sizes = width, settings["heads"], self.rate
        self.layers = nn.ModuleList(ExphormerLayer(*sizes) for _ in range(settings["depth"]))

    def forward(self, nodes: Tensor) -> Tensor:
        h = torch.cat([self.project(self.x), self.virtual])
        for layer in self.layers:
            h = layer(h, self.edges, self.attended, self.kinds)
        return self.classify(h)[nodes]


class ExphormerLayer(nn.Module):
    def __init__(self, width: int, heads: int, rate: float) -> None:
        super().__init__()
        self.heads, self.drop = heads, nn.Dropout(rate)
        self.maps, self.kinds = nn.Linear(width, 3 * width, False), nn.Embedding(EDGE_KINDS, width)
        self.local, self.feed = GCNConv(width, width), feed_forward(width, rate)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(3))

    def forward(self, h: Tensor, edges: Tensor, attended: Tensor, kinds: Tensor) -> Tensor:
        senders, receivers = attended
        query, key, value = self.maps(h).unflatten(1, (3, self.heads, -1)).unbind(1)
        keys = key.index_select(0, senders) * self.kinds(kinds).unflatten(1, (self.heads, -1))
        scores = (query.index_select(0, receivers) * keys).sum(-1) * key.shape[-1] ** -0.5
        weights = softmax(scores.clamp(-5, 5), receivers)[..., None]
        heard = scatter(weights * value.index_select(0, senders), receivers).flatten(1)
        h = self.norms[0](h + self.drop(self.local(h, edges))) + self.norms[1](h + self.drop(heard))
        return self.norms[2](h + self.drop(self.feed(h)))


class PlainNodeFormer(Plain):
    """`penalty` is the loss on the edges."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        width, layers = settings["width"], range(settings["depth"])
        self.features, self.edge_loss = settings["random_features"], settings["edge_loss"]
        self.edges = add_self_loops(self.edges)[0]
        self.maps = nn.ModuleList(nn.Linear(width, 3 * width) for _ in layers)
        self.mixes = nn.ModuleList(nn.Linear(width, width) for _ in layers)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(layers) + 1))
        self.bias = nn.Parameter(torch.full((len(layers),), 0.1))

    def forward(self, nodes: Tensor) -> Tensor:
        h, self.penalty = F.elu(self.norms[-1](self.project(self.x))), self.x.new_zeros(())
        for maps, mix, norm, bias in zip(
            self.maps, self.mixes, self.norms, self.bias, strict=False
        ):
            query, key, value = maps(h).chunk(3, dim=1)
            attended = self.attend(query, key, value)
            h = norm(h + mix(attended + bias.sigmoid() * propagate(value, self.edges, False)))
        return self.classify(h)[nodes]

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        directions = orthogonal_gaussians(self.features, value.shape[1], CPU).to(value.device)
        query, key = (x * x.shape[1] ** -0.25 * TEMPERATURE**-0.5 for x in (query, key))
        query, key = (x @ directions.T - x.square().sum(1, keepdim=True) / 2 for x in (query, key))
        query, key = ((x - x.max()).exp() + 1e-6 for x in (query, key))
        keys = key[:, None]
        if self.training:
            senders, receivers = self.edges
            shares = (query / (query @ key.sum(0))[:, None]).index_select(0, receivers)
            likelihood = (shares * key.index_select(0, senders)).sum(1).log()
            self.penalty -= self.edge_loss * (likelihood / degree(receivers)[receivers]).mean()
            gumbels = -key.new_empty(len(key), GUMBEL_SAMPLES).exponential_().log()
            keys = keys * (gumbels / TEMPERATURE).softmax(dim=0)[..., None]
        sums = torch.einsum("nm,smd->nsd", query, torch.einsum("nsm,nd->smd", keys, value))
        return (sums / (query @ keys.sum(0).T)[..., None]).mean(1)


class PlainPolynormer(Plain):
    """After its warm-up."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        width, self.input_dropout = settings["width"], settings["input_dropout"]
        near, far = range(settings["depth"]), range(settings["global_depth"])
        self.attentions = nn.ModuleList(GATConv(width, width) for _ in near)
        self.local_maps = nn.ModuleList(nn.Linear(width, 2 * width) for _ in near)
        self.global_maps = nn.ModuleList(nn.Linear(width, 3 * width) for _ in far)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(near) + 1 + len(far)))
        self.betas = nn.Parameter(torch.zeros(len(near) + len(far), width))
        self.mix = nn.Linear(width, width)

    def forward(self, nodes: Tensor) -> Tensor:
        norms, betas = iter(self.norms), iter(self.betas.sigmoid())
        h = self.drop(self.project(F.dropout(self.x, self.input_dropout, self.training)))
        total = torch.zeros_like(h)
        for attention, maps in zip(self.attentions, self.local_maps, strict=True):
            own, gate = maps(h).chunk(2, dim=1)
            value = self.drop((attention(h, self.edges) + own).relu())
            h = torch.lerp(next(norms)(gate.relu() * value), value, next(betas))
            total = total + h
        h = next(norms)(total)
        for maps in self.global_maps:
            gate, key, value = maps(h).chunk(3, dim=1)
            key = key.sigmoid()
            attended = key @ (key.T @ value) / (key @ key.sum(0))[:, None]
            h = self.drop(self.mix(next(norms)(attended) * (gate + next(betas))).relu())
        return self.classify(h)[nodes]
