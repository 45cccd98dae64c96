from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, GPSConv

from harness.baselines import exphormer
from harness.baselines.layers import kernel_attention
from harness.baselines.layers.blocks import block_size_for
from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors
from tests.helpers import (
    NODES,
    affine,
    assert_same_function,
    breadth_first_distances,
    dense_links,
    make,
    normalised,
    softmax_attention,
)


def plain_layer(layer, h, heads, bias):
    query, key, value = layer.project(layer.attention_norm(h)).chunk(3, dim=1)
    h = h + layer.mix(softmax_attention(query, key, value, heads, bias))
    return h + layer.shrink(F.gelu(layer.expand(layer.feed_norm(h))))


def outside_block(model):
    block = model.blocks.slots // model.blocks.size
    return torch.where(block[:, None] == block, 0, -torch.inf)


@pytest.mark.parametrize("attention", ["exact", "blocks"])
def test_graphormer_equals_dense_attention_with_a_distance_bias(graph, attention):
    model = make("graphormer", graph, edges="outgoing", attention=attention, block_size=14)
    links = dense_links(model.graph)
    distances = breadth_first_distances(links)
    distances[(distances < 0) | (distances > 5)] = 6
    unheard = torch.where(links > 0, 0, outside_block(model))
    h = graph.dense_x @ model.project.weight + model.project.bias
    h = h + model.centrality[0, links.sum(0).long()] + model.centrality[1, links.sum(1).long()]
    for layer in model.layers:
        h = plain_layer(layer, h, 2, model.bias[:, distances] + unheard)
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())
    assert (model.approximation() is None) == (attention == "exact")


@pytest.mark.parametrize("attention", ["exact", "blocks"])
def test_the_control_transformer_attends_without_seeing_any_edge(graph, attention):
    settings = {"attention": attention, "block_size": 14}
    model = make("transformer", graph, **settings)
    h = affine(model.project, graph.dense_x)
    for layer in model.layers:
        h = plain_layer(layer, h, 2, outside_block(model))
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())
    edgeless = replace(graph, stored_links=0 * graph.stored_links).uncached()
    blind = make("transformer", edgeless, **settings)
    blind.load_state_dict(model.state_dict())
    assert torch.equal(blind(NODES), model(NODES))


def with_eigenvectors(embed, graph):
    return affine(embed.features, graph.dense_x) + embed.positions(laplacian_eigenvectors(graph, 8))


def heads_first(x):
    return x.unflatten(1, (2, -1)).transpose(0, 1)


def clamped_weights(query, key, allowed):
    scores = heads_first(query) @ heads_first(key).mT / (query.shape[1] / 2) ** 0.5
    return scores.clamp(-5, 5).exp() * allowed


def average(weights, value):
    totals = weights.sum(-1, keepdim=True).clamp(min=1e-9)
    return (weights / totals @ heads_first(value)).transpose(0, 1).flatten(1)


def feed_forward(feed, h):
    return feed.shrink(feed.expand(h).relu())


def test_gt_attends_to_neighbours_only(graph):
    model = make("gt", graph, depth=2)
    h = with_eigenvectors(model.embed, graph)
    for layer in model.layers:
        query, key, value = layer.project(h).chunk(3, dim=1)
        attended = average(clamped_weights(query, key, dense_links(graph)), value)
        h = layer.attention_norm(h + layer.mix(attended))
        h = layer.feed_norm(h + feed_forward(layer.feed, h))
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())


def test_gps_equals_pygs_layers(graph):
    model = make("gps", graph)
    h = with_eigenvectors(model.embed, graph)
    for layer, attention in zip(model.layers, model.attentions, strict=True):
        modules = {
            "attn.out_proj.": attention.mix,
            "attn.in_proj_": attention.project,
            "mlp.0.": layer.feed.expand,
            "mlp.3.": layer.feed.shrink,
            **{f"norm{k}.module.": norm for k, norm in enumerate(layer.norms, start=1)},
        }
        weights = {"conv.lin.weight": layer.local.weight.T, "conv.bias": layer.local.bias}
        for prefix, module in modules.items():
            weights |= {prefix + name: value for name, value in module.named_parameters()}
        theirs = GPSConv(32, GCNConv(32, 32), heads=2).eval()
        h = functional_call(theirs, weights, (h, graph.edge_index))
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())


def test_exphormer_attends_along_edges_an_expander_and_a_virtual_node(graph):
    model, size = make("exphormer", graph), graph.num_nodes
    kinds = torch.zeros(3, size + 1, size + 1)
    kinds[0, :size, :size] = dense_links(graph)
    kinds[1, :size, :size] = torch.tensor(exphormer.expander(size, 3).toarray())
    kinds[2, size, :size] = kinds[2, :size, size] = 1
    h, virtual = affine(model.embed.features, graph.dense_x), model.virtual
    for layer, attention in zip(model.layers, model.attentions, strict=True):
        query, key, value = attention.project(torch.cat([h, virtual])).chunk(3, dim=1)
        weights = sum(clamped_weights(query, attention.kinds[k] * key, kinds[k]) for k in range(3))
        attended, virtual = average(weights, value).split([size, 1])
        local = normalised(dense_links(graph)) @ h @ layer.local.weight + layer.local.bias
        h = layer.norms[0](h + local) + layer.norms[1](h + attended)
        h = layer.norms[2](h + feed_forward(layer.feed, h))
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())


def test_the_expander_has_nearly_the_best_possible_spectral_gap():
    spectrum = np.sort(np.abs(np.linalg.eigvalsh(exphormer.expander(500, 3).toarray())))
    assert spectrum[-1] > 5.9 and spectrum[-2] < 2 * 5**0.5 + 0.1


def test_nagphormer_reads_out_hop_tokens_by_attention(graph):
    model = make("nagphormer", graph)
    x = torch.cat([graph.dense_x, laplacian_eigenvectors(graph, 15)], dim=1)
    hops = torch.stack([normalised(dense_links(graph)).matrix_power(k) @ x for k in range(4)])
    weight = torch.cat([model.features.weight, model.positions.weight])
    own, *others = model.norm(model.layers[0](hops @ weight + model.features.bias))
    shares = torch.cat([model.score(torch.cat([own, hop], dim=1)) for hop in others], 1).softmax(1)
    h = own + sum(shares[:, [k]] * hop for k, hop in enumerate(others))
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())


@pytest.mark.parametrize("residual", [False, True])
def test_sgformer_equals_its_attention_matrix_written_out(graph, residual):
    # The all-pairs term is a tiny part of the whole, so only a tight tolerance notices its absence.
    model, size = (
        make("sgformer", graph, features="raw", residual=residual, norm=residual),
        graph.num_nodes,
    )
    h = model.embed(graph.dense_x).relu()
    query, key, value = model.project(h).chunk(3, dim=1)
    weights = (query / query.norm()) @ (key / key.norm()).T + size * torch.eye(size)
    everywhere = model.norm((h + weights / weights.sum(1, keepdim=True) @ value) / 2)
    h = graph.dense_x
    for index, layer in enumerate(model.convolutions):
        skip = affine(model.skips[index], h) if residual else 0
        h = affine(layer, normalised(dense_links(graph)) @ h) + skip
        h = h if index else model.norms[0](h).relu()
    h = 0.8 * h + 0.2 * everywhere
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters(), 5e-6)


def test_nodeformers_features_estimate_softmax_attention(graph):
    model = make("nodeformer", graph, width=4, depth=1, random_features=40_000)
    (layer,) = model.layers
    layer.project.weight.data[:8] *= 0.5
    h = model.embed(graph.dense_x)
    query, key, value = layer.project(h).chunk(3, dim=1)
    bias = layer.relation_bias.sigmoid().item() * normalised(dense_links(graph)) @ value

    def logits(sharpness):
        attended = softmax_attention(sharpness * query, key, value, heads=1)
        return model.classify(layer.norm(h + layer.mix(attended + bias)))[NODES]

    error, uniform = ((model(NODES) - logits(s)).abs().max() for s in (1 / 0.25, 0))
    assert error < uniform / 5


@pytest.mark.parametrize("nodes", [9, 150])
def test_nodeformers_gumbel_samples_equal_the_dense_weights(monkeypatch, nodes):
    monkeypatch.setattr(kernel_attention, "PRODUCTS_AT_ONCE", 0)  # 150 nodes make three pieces
    inputs = [torch.rand(nodes, 2, width, requires_grad=True) for width in (5, 5, 4, 3)]
    query, key, value, noise = inputs
    weights = torch.einsum("ihf,jhf,jhs->shij", query, key, noise)
    plain = torch.einsum("shij,jhd->ihd", F.normalize(weights, p=1, dim=3), value) / 3
    assert_same_function(kernel_attention.kernel_attention(*inputs), plain, inputs)


def test_nodeformers_penalty_is_the_negative_log_likelihood_of_the_edges(graph):
    model = make("nodeformer", graph, depth=1, edge_loss=0.5).train()
    query, key = torch.rand(2, graph.num_nodes, 1, 6)
    links = dense_links(graph) + torch.eye(graph.num_nodes)
    chances = F.normalize(query[:, 0] @ key[:, 0].T, p=1)
    expected = (chances.log() * F.normalize(links, p=1)).sum() / links.sum()
    torch.testing.assert_close(model.layers[0]._edge_likelihood(query, key), expected)
    model(NODES)
    assert model.penalty() == -0.5 * model._likelihoods[0] > 0


@pytest.mark.parametrize("epoch", [99, 100])
def test_polynormer_gates_local_attention_then_adds_global_attention(graph, epoch):
    model = make("polynormer", graph, depth=2, global_depth=1)
    model.start_epoch(epoch)
    h, total = affine(model.project, graph.dense_x), 0
    for layer in model.local_layers:
        gat, beta = layer.attention, layer.beta.sigmoid()
        weights = {"att_src": gat.sender.T[None], "att_dst": gat.receiver.T[None], "bias": gat.bias}
        weights["lin.weight"] = gat.weight.T
        theirs = GATConv(32, 32)
        value = (functional_call(theirs, weights, (h, graph.edge_index)) + layer.own(h)).relu()
        h = (1 - beta) * layer.norm(layer.gate(h).relu() * value) + beta * value
        total = total + h
    (layer,) = model.global_layers
    gate, key, value = layer.project(model.norm(total)).chunk(3, dim=1)
    attended = F.normalize(key.sigmoid() @ key.sigmoid().T, p=1) @ value
    h = model.mix(layer.norm(attended) * (gate + layer.beta.sigmoid())).relu()
    logits = model.classify_local(total) if epoch < 100 else model.classify_global(h)
    assert_same_function(model(NODES), logits[NODES], model.parameters())


@pytest.mark.parametrize("value_map", [False, True])
def test_difformer_equals_its_dense_diffusion(graph, value_map):
    model = make("difformer", graph, depth=1, graph_weight=0.8, value_map=value_map)
    h = model.first_norm(affine(model.project, graph.dense_x)).relu()
    query, key, *mapped = model.maps[0](h).split(64, dim=1)
    weights = F.normalize(1 + (query / query.norm()) @ (key / key.norm()).T, p=1)
    update = (0.2 * weights + 0.8 * normalised(dense_links(graph))) @ (
        mapped[0] if value_map else h
    )
    plain = model.classify(model.norms[0]((h + update) / 2))
    assert_same_function(model(NODES), plain[NODES], model.parameters())


def test_sgformer_without_a_value_map_equals_one_whose_map_is_the_identity(graph):
    without, with_map = (make("sgformer", graph, value_map=option) for option in (False, True))
    state = without.state_dict()
    state["project.weight"] = torch.cat([state["project.weight"], torch.eye(64)])
    state["project.bias"] = F.pad(state["project.bias"], (0, 64))
    with_map.load_state_dict(state)
    torch.testing.assert_close(without(NODES), with_map(NODES))


def test_polyformer_drops_nothing_inside_its_feed_forward_layer(graph):
    model, seen = make("polyformer", graph, block_dropout=0.8).train(), []
    model.blocks[0].shrink.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    model(NODES)
    assert (seen[0] == 0).float().mean() < 0.01


def test_attention_is_exact_up_to_3000_nodes():
    def size_for(nodes):
        graph = Graph(sparse.csr_array((nodes, 1)), sparse.csr_array((nodes, nodes)), 2)
        return block_size_for(graph, "auto", 128)

    assert (size_for(3000), size_for(3001)) == (3000, 128)
