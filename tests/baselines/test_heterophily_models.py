"""Each model against PyG's layer, or against its paper's formula on dense matrices."""

import copy
import math

import pytest
import torch
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import APPNP, GCN2Conv, MixHopConv

from harness.plugins.find import find_model
from harness.plugins.settings import build, pin
from tests.helpers import (
    NODES,
    affine,
    assert_same_function,
    breadth_first_distances,
    dense_links,
    make,
    normalised,
)


def raw(name, graph, **settings):
    model = make(name, graph, features="raw", **settings)
    return model, graph.dense_x, dense_links(model.graph)


def assert_equals(model, logits):
    assert_same_function(model(NODES), logits[NODES], model.parameters())


def test_gcnii_equals_pygs_layers(graph):
    model, x, _ = raw("gcnii", graph, depth=4, alpha=0.2, strength=1.5)
    h = first = affine(model.project, x).relu()
    for number, layer in enumerate(model.layers, start=1):
        theirs = GCN2Conv(64, alpha=0.2, theta=1.5, layer=number)
        h = functional_call(theirs, {"weight1": layer.weight}, (h, first, graph.edge_index)).relu()
    assert_equals(model, affine(model.classify, h))


def test_mixhop_equals_pygs_layers(graph):
    model, h, _ = raw("mixhop", graph)
    for layer in model.layers:
        parts = layer.weight.chunk(3, dim=1)
        weights = {f"lins.{power}.weight": part.T for power, part in enumerate(parts)}
        theirs = MixHopConv(*parts[0].shape, bias=False)
        h = functional_call(theirs, weights, (h, graph.edge_index))
        h = h.relu() if layer is model.layers[0] else h
    assert_equals(model, sum(map(torch.mul, model.shares.softmax(0), h.chunk(3, dim=1))))


@pytest.mark.parametrize("depth", [1, 2])
def test_h2gcn_keeps_the_node_and_its_two_hops_apart(graph, depth):
    model, x, links = raw("h2gcn", graph, depth=depth)
    shells = [normalised((breadth_first_distances(links) == k).float(), False) for k in (1, 2)]
    rounds = [affine(model.project, x).relu()]
    for _ in range(depth):
        rounds.append(torch.cat([shell @ rounds[-1] for shell in shells], dim=1))
    assert_equals(model, affine(model.classify, torch.cat(rounds, dim=1)))


def test_gprgnn_learns_a_weight_for_each_power(graph):
    model, x, links = raw("gprgnn", graph)
    h = affine(model.classify, affine(model.project, x).relu())
    powers = (g * normalised(links).matrix_power(k) for k, g in enumerate(model.hop_weights))
    assert_equals(model, sum(powers) @ h)


def test_gprgnn_starts_as_pygs_appnp(graph):
    kind = find_model("gprgnn")
    model = build(kind, graph, pin(kind, {"features": "raw"}, "")).eval()
    h = affine(model.classify, affine(model.project, graph.dense_x).relu())
    torch.testing.assert_close(model(NODES), APPNP(10, 0.1)(h, graph.edge_index)[NODES])


def test_ggcn_signs_its_messages_and_corrects_for_degree(graph):
    model, x, links = raw("ggcn", graph, depth=3, decay=0.8)
    degrees = links.sum(1) + 1

    def signed(layer, h):
        h = affine(layer.project, h)
        cosines = F.cosine_similarity(h[:, None], h[None], dim=-1)
        slope, offset = layer.correction
        correction = F.softplus(slope * ((degrees / degrees[:, None]).sqrt() - 1) + offset)
        edges = links * normalised(links) * correction
        beta = layer.channels.softmax(0)
        messages = beta[0] * cosines.relu() * edges - beta[1] * (-cosines).relu() * edges
        return F.softplus(layer.scale) * (messages @ h + beta[2] * h)

    h = F.elu(affine(model.project, x)) + F.elu(signed(model.layers[0], x))
    h = h + math.log(0.8 / 27 + 1) * F.elu(signed(model.layers[1], h))
    assert_equals(model, signed(model.layers[2], h))


def test_linkx_reads_each_nodes_row_of_the_adjacency_matrix(graph):
    model, x, links = raw("linkx", graph, edges="outgoing")
    a, x = affine(model.from_links, links), affine(model.from_features, x)
    h = (model.mix(torch.cat([a, x], dim=1)) + a + x).relu()
    assert_equals(model, model.classify(model.hidden[0](h)))


def test_acm_gcn_mixes_three_filters_node_by_node(graph):
    model, h, links = raw("acm-gcn", graph)
    identity = torch.eye(len(links))
    low = F.normalize(links + identity, p=1)
    for layer in (model.first, model.second):
        filters = zip((low, identity - low, identity), layer.weight.chunk(3, dim=1), strict=True)
        channels = [(matrix @ h @ weight).relu() for matrix, weight in filters]
        scores = torch.cat(list(map(torch.matmul, channels, layer.score)), dim=1).sigmoid()
        shares = (scores @ layer.mix / 3).softmax(dim=1)
        h = 3 * sum(shares[:, [k]] * channels[k] for k in range(3))
    assert_equals(model, h)


def test_fsgnn_selects_among_unit_length_hop_features(graph):
    model, x, links = raw("fsgnn", graph)
    hops = [normalised(links, loops).matrix_power(k) @ x for k in (1, 2, 3) for loops in (0, 1)]
    parts = map(F.normalize, map(affine, [model.own, *model.maps], [x, *hops]))
    h = torch.cat(list(map(torch.mul, model.selection.softmax(0), parts)), dim=1)
    assert_equals(model, model.classify(h.relu()))


@pytest.mark.parametrize("alpha", [0.3, 1.0])
def test_dir_gnn_aggregates_each_direction_with_its_own_weights(graph, alpha):
    model, h, links = raw("dir-gnn", graph, alpha=alpha, depth=3)
    outward = links / (links.sum(1, keepdim=True) * links.sum(0)).sqrt().clamp(min=1)
    outputs = []
    for layer in model.layers:
        inward = affine(layer.maps[1], outward.T @ h) if alpha < 1 else 0
        h = F.normalize((alpha * affine(layer.maps[0], outward @ h) + (1 - alpha) * inward).relu())
        outputs.append(h)
    assert_equals(model, model.classify(torch.stack(outputs).amax(0)))


@pytest.mark.parametrize(("gate", "lengths"), [(0.1, [0.1, 1, 1, 1]), (5.0, [1, 0.2, 0.2, 0.2])])
def test_mpformer_plus_gates_unit_tokens_with_a_map_for_each_hop(graph, gate, lengths):
    model, x, links = raw("mpformer-plus", graph, own_gate=gate, reverse=True)
    onward, back = normalised(links, gate > 1), normalised(links.T, gate > 1)
    parts = map(
        F.normalize, map(affine, model.maps, [x, onward @ x, onward @ onward @ x, back @ x])
    )
    tokens = torch.stack(list(map(torch.mul, parts, lengths)))
    assert_same_function(model.tokens(NODES), tokens[:, NODES], model.maps.parameters())
    encoded = model.position.encode(tokens)
    h = torch.cat([model.layer(encoded)[0], *encoded[1:]], dim=1)
    assert_equals(model, model.classify(h.relu()))


def test_dir_sage_adds_the_node_itself_to_the_means_of_both_directions(graph):
    model = make("dir-gnn", graph, layer="sage", depth=1, alpha=0.25, features="raw")
    (layer,), links, x = model.layers, dense_links(model.graph), graph.dense_x
    heard = [
        affine(m, F.normalize(a, p=1) @ x)
        for m, a in zip(layer.maps, (links, links.T), strict=True)
    ]
    h = F.normalize((affine(layer.own, x) + 0.25 * heard[0] + 0.75 * heard[1]).relu())
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())


def test_glognn_equals_its_coefficient_matrix(graph):
    model = make("glognn", graph, features="raw", alpha=2.0, beta=3.0, gamma=0.4, delta=0.7)
    walk, x = F.normalize(dense_links(graph) + torch.eye(40), p=1), graph.dense_x
    h = 0.7 * affine(model.from_features, x) + 0.3 * affine(model.from_links, walk)
    h = first = model.classify(h.relu())
    near = model.hop_weights[0] * walk + model.hop_weights[1] * walk @ walk
    for _ in range(2):
        z = (0.6 * (h - 0.4 * first) @ h.T + 3 * near) @ (
            0.36 * h @ h.T + 5 * torch.eye(40)
        ).inverse()
        h = 0.6 * z @ h + 0.4 * first
    assert_same_function(model(NODES), h[NODES], model.parameters())


@pytest.mark.parametrize("name", ["gat-sep", "gt-sep"])
def test_the_sep_models_set_a_node_beside_its_attended_neighbours(graph, name):
    model, links = make(name, graph, depth=1, features="raw"), dense_links(graph)
    h = F.gelu(affine(model.project, graph.dense_x))
    norm, block = model.layers[0]
    if name == "gat-sep":
        own = values = block[0].project(norm(h))
        scores = block[0].receiver(own).T[:, :, None] + block[0].sender(own).T[:, None]
        scores, finish = F.leaky_relu(scores, 0.2), block[1]
    else:
        query, key, values = block.project(own := norm(h)).chunk(3, dim=1)
        scores = torch.einsum("ihd,jhd->hij", query.view(40, 2, 32), key.view(40, 2, 32)) / 32**0.5
        finish = block.mix
    weights = F.normalize(scores.exp() * links, p=1, dim=2)
    heard = torch.einsum("hij,jhd->ihd", weights, values.view(40, 2, 32)).flatten(1)
    h = h + finish(torch.cat([own, heard], dim=1))
    h = h + model.layers[1](h) if name == "gt-sep" else h
    assert_same_function(model(NODES), model.classify(h)[NODES], model.parameters())


def test_linkx_can_decay_as_adamw_does(graph):
    model = make("linkx", graph, decoupled_decay=True)
    twin = copy.deepcopy(model)
    optimisers = (
        torch.optim.Adam(model.parameter_groups(), 0.01, weight_decay=0.5),
        torch.optim.AdamW(twin.parameters(), 0.01, weight_decay=0.5),
    )
    for network, optimiser in zip((model, twin), optimisers, strict=True):
        network(NODES).square().sum().backward()
        optimiser.step()
    torch.testing.assert_close(model.classify.weight, twin.classify.weight)


def test_gcnii_star_maps_the_neighbours_and_the_first_layer_apart(graph):
    model = make("gcnii", graph, star=True, depth=1, alpha=0.2, features="raw")
    first = affine(model.project, graph.dense_x).relu()
    heard, beta = normalised(dense_links(graph)) @ first, math.log(2)
    mapped = torch.cat([heard, first], dim=1) @ model.layers[0].weight
    h = (beta * mapped + (1 - beta) * (0.8 * heard + 0.2 * first)).relu()
    assert_same_function(model(NODES), affine(model.classify, h)[NODES], model.parameters())
