"""Encodings of node pairs, from their values to a table and a later graph."""

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import shortest_path
from torch import nn
from torch.nn import functional as F

import harness
from harness.baselines.layers.pair_attention import PairAttention
from harness.check.bench import SPLIT, awkward_graph
from harness.check.contract import check_model
from harness.errors import Declined, InterfaceError
from harness.fit.building import refusal
from harness.fit.training import Trainer
from harness.model import Model, PairEncoding
from harness.plugins.find import find_encoding, find_model
from harness.plugins.pairs import Pair
from tests.helpers import ROOT
from tests.own_graphs import QUICK, noise, save


class SparseLinks(PairEncoding):
    def forward(self):
        return torch.tensor(self.graph.links.toarray())[:, :, None].to_sparse()


class Learned(PairEncoding):
    def __init__(self, graph):
        super().__init__(graph)
        self.project = nn.Linear(graph.num_features, 2)

    def forward(self):
        h = self.project(self.graph.dense_x)
        return (h[:, None] - h[None]).tanh()


class Pooling(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.bias, self.out = graph.pair_bias(1), nn.Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.bias(nodes)[0].softmax(dim=1) @ self.out(self.graph.dense_x)


def built(model, encoding):
    pair = Pair(find_model(model), find_encoding(encoding))
    return pair.build(awkward_graph(), pair.default_settings())


def test_the_built_in_ones_are_distances_and_a_walks_chances():
    graph = awkward_graph()
    distances = shortest_path(graph.links, unweighted=True)
    assert np.array_equal(
        find_encoding("shortest-path")(graph)(), distances[:, :, None] == range(6)
    )
    links = graph.links.toarray()
    walk = links / links.sum(axis=1, keepdims=True).clip(min=1)
    chances = np.stack([np.linalg.matrix_power(walk, k) for k in range(4)], axis=2)
    np.testing.assert_allclose(
        find_encoding("rrwp")(graph)().expm1() / len(walk), chances, atol=1e-5
    )


@pytest.mark.parametrize("encoding", ["shortest-path", "rrwp", SparseLinks, Learned])
@pytest.mark.parametrize("nodes", [None, torch.tensor([5, 0, 9])])
def test_attention_equals_torchs_with_the_same_bias(encoding, nodes):
    model = built("transformer", encoding)
    bias, inputs = model.pairs, torch.randn(3, model.graph.num_nodes, 8, requires_grad=True)
    ours = PairAttention(model.graph, bias)(nodes, *inputs)
    heads = inputs.unflatten(2, (2, 4)).transpose(1, 2)
    theirs = F.scaled_dot_product_attention(*heads, bias()).transpose(0, 1).flatten(1)
    theirs = theirs if nodes is None else theirs[nodes]
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)
    gradients = (
        torch.autograd.grad(x.square().sum(), [inputs, bias.weight]) for x in (ours, theirs)
    )
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("model", ["graphormer", "gps", "transformer", Pooling])
def test_a_backbone_trains_the_encodings_own_weights(model):
    network = built(model, Learned)
    before = network.named_encoding.project.weight.clone()
    Trainer(network, SPLIT, {"lr": 0.01, "weight_decay": 0.0}).step()
    assert not torch.equal(before, network.named_encoding.project.weight)


def test_what_cannot_work_says_why(monkeypatch):
    class Flat(PairEncoding):
        def forward(self):
            return torch.ones(self.graph.num_nodes, self.graph.num_nodes)

    with pytest.raises(Declined, match="no attention between all pairs"):
        built("gcn", "rrwp")
    with pytest.raises(InterfaceError, match="channels"):
        built("transformer", Flat)
    monkeypatch.setenv("HARNESS_MEMORY_GB", "0.00001")
    pair = Pair(find_model("transformer"), find_encoding("rrwp"))
    assert "needs about" in refusal(pair, awkward_graph(), pair.default_settings())


def test_the_example_passes_the_check():
    faults = dict(check_model(f"{ROOT}/examples/pair_encoding.py:CommonNeighbours"))
    assert len(faults) > 5 and not any(faults.values())


@pytest.mark.slow
def test_only_a_pair_encoding_finds_a_nodes_partner(cli):
    encodings = ["none", "laplacian", "shortest-path", "rrwp"]
    found = harness.run("transformer", "synthetic-pairs", encodings=encodings, **QUICK)
    val = found.set_index("encoding").val
    assert val[encodings[:2]].max() < 65 and val[encodings[2:]].min() > 80


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["shortest-path", "rrwp"])
def test_it_is_inductive_and_scores_a_later_graph(cli, encoding):
    x = noise(np.random.default_rng(0), 120, 2)
    save("g", x | {"label": (x["f0"] + x["f1"] > 0).astype(int)})
    harness.run("graphormer", "g", encodings=encoding, inductive=True, **QUICK, out="out")
    stored, again = (harness.predict("out", graph=each, split=0) for each in (None, "g"))
    np.testing.assert_allclose(again.p_1, stored.p_1, atol=1e-3)
