import pytest
import torch
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, SAGEConv

from tests.helpers import NODES, affine, assert_same_function, dense_links, make, normalised


def test_mlp_ignores_the_graph(graph):
    model = make("mlp", graph)
    first, second = model.layers
    plain = (graph.dense_x @ first.weight + first.bias).relu() @ second.weight + second.bias
    assert_same_function(model(NODES), plain[NODES], model.parameters())


@pytest.mark.parametrize("edges", ["undirected", "outgoing", "incoming"])
@pytest.mark.parametrize("residual", [False, True])
def test_gcn_equals_pygs_layers(graph, edges, residual):
    model = make("gcn", graph, edges=edges, depth=3, residual=residual, norm="layer")
    h = F.normalize(graph.dense_x, p=1)
    for index, layer in enumerate(model.layers):
        weights = {"lin.weight": layer.weight.T, "bias": layer.bias}
        output = functional_call(GCNConv(*layer.weight.shape), weights, (h, model.graph.edge_index))
        output = output + h @ model.skips[index].weight if residual else output
        h = model.norms[index](output).relu() if index < 2 else output
    assert_same_function(model(NODES), h[NODES], model.parameters())


@pytest.mark.parametrize("edges", ["undirected", "outgoing"])
def test_gat_equals_pygs_layers(graph, edges):
    model = make("gat", graph, edges=edges, features="raw")
    h = graph.dense_x
    for layer in model.layers:
        width, heads = layer.sender.shape
        by_head = torch.arange(width * heads).view(width, heads).T.flatten()
        weights = {
            "lin.weight": layer.weight.T[by_head],
            "att_src": layer.sender.T[None],
            "att_dst": layer.receiver.T[None],
            "bias": layer.bias[by_head],
        }
        theirs = GATConv(h.shape[1], width, heads)
        h = functional_call(theirs, weights, (h, model.graph.edge_index))[:, by_head.argsort()]
        h = F.elu(h) if layer is model.layers[0] else h
    assert_same_function(model(NODES), h[NODES], model.parameters())


@pytest.mark.parametrize("edges", ["undirected", "outgoing"])
def test_sage_equals_pygs_layers(graph, edges):
    model = make("sage", graph, edges=edges, features="raw")
    h = graph.dense_x
    for layer in model.layers:
        weights = {
            "lin_l.weight": layer.neighbours.weight.T,
            "lin_l.bias": layer.own.bias,
            "lin_r.weight": layer.own.weight.T,
        }
        h = functional_call(SAGEConv(*layer.own.weight.shape), weights, (h, model.graph.edge_index))
        h = h.relu() if layer is model.layers[0] else h
    assert_same_function(model(NODES), h[NODES], model.parameters())


def test_a_projection_and_a_classifier_surround_the_layers(graph):
    model = make("gcn", graph, features="raw", projection=True, classifier=True)
    h = affine(model.project, graph.dense_x)
    for layer in model.layers:
        h = (normalised(dense_links(graph)) @ h @ layer.weight + layer.bias).relu()
    assert len(model.layers) == 2
    assert_same_function(model(NODES), affine(model.classify, h)[NODES], model.parameters())
