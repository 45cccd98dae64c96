import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric import nn as pyg

import harness
from harness.baselines.boosted_trees import neighbourhood_columns
from harness.plugins.find import find_model
from harness.plugins.settings import build, pin
from harness.results.read import load_results
from tests.helpers import NODES, TINY, affine, assert_same_function, dense_links, make

KNOWN, LABELS = torch.arange(0, 40, 3), torch.arange(14) % 3


def fitted(name, graph, guess=None, **settings):
    method = find_model(name)(graph, **settings)
    method.receive_labels(KNOWN, LABELS)
    method.fit(SimpleNamespace(nodes=KNOWN, labels=LABELS, train=lambda *_: guess))
    return method.predict(torch.arange(40))


def test_link_is_a_linear_map_of_the_adjacency_row(graph):
    model = make("link", graph)
    plain = affine(model.classify, dense_links(graph))
    assert_same_function(model(NODES), plain[NODES], model.parameters())


def test_sgc_equals_pygs_layer(graph):
    model = make("sgc", graph, hops=3, features="raw")
    weights = {"lin.weight": model.classify.weight.T, "lin.bias": model.classify.bias}
    plain = functional_call(pyg.SGConv(30, 3, K=3), weights, (graph.dense_x, graph.edge_index))
    assert_same_function(model(NODES), plain[NODES], model.parameters())


def test_appnp_equals_pygs_layer(graph):
    model = make("appnp", graph, features="raw")
    own = affine(model.classify, affine(model.project, graph.dense_x).relu())
    plain = pyg.APPNP(10, 0.1)(own, graph.edge_index)
    assert_same_function(model(NODES), plain[NODES], model.parameters())


def test_label_propagation_equals_pygs_where_a_label_arrives(graph):
    labels = torch.zeros(40).long().index_put([KNOWN], LABELS)
    theirs = pyg.LabelPropagation(50, 0.9)(labels, graph.edge_index, KNOWN)
    ours, reached = fitted("label-propagation", graph), theirs.sum(1) > 0
    torch.testing.assert_close(ours[reached], theirs[reached])
    assert ours[~reached][0].tolist() == pytest.approx([5 / 14, 5 / 14, 4 / 14])


def test_correct_and_smooth_equals_pygs(graph):
    guess, theirs = torch.randn(40, 3).softmax(1), pyg.CorrectAndSmooth(50, 0.8, 50, 0.6)
    corrected = theirs.correct(guess, LABELS, KNOWN, graph.edge_index)
    expected = theirs.smooth(corrected, LABELS, KNOWN, graph.edge_index)
    torch.testing.assert_close(fitted("correct-and-smooth", graph, guess, smoothing=0.6), expected)


def test_the_trees_columns_are_features_their_means_and_the_degree(graph):
    links, x = dense_links(graph), graph.dense_x
    means = F.normalize(links, p=1)
    expected = torch.cat([x, means @ x, means @ means @ x, links.sum(1, keepdim=True)], dim=1)
    np.testing.assert_allclose(
        neighbourhood_columns(graph, 2, False).toarray(), expected, atol=1e-6
    )
    assert neighbourhood_columns(graph, 2, True).shape[1] == 5 * 30 + 1


def test_the_column_trees_see_no_edge(graph):
    trees = find_model("column-trees")
    columns = build(trees, graph, pin(trees, {}, "row")).columns
    np.testing.assert_array_equal(columns.toarray(), graph.dense_x)


def test_the_trees_keep_their_best_round_and_say_if_their_library_is_broken(cli, monkeypatch):
    options = {"suite": TINY, "trials": 1, "quiet": True, "track": False}
    frame = harness.run(["boosted-trees", "mlp"], "synthetic-homophilous", out="out", **options)
    assert frame.groupby("model").val.mean().idxmax() == "boosted-trees"
    for fit in load_results(Path("out")).complete()[0].fits:
        assert fit.val == pytest.approx(max(fit.curves["val"]))
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.warns(UserWarning, match="declined: LightGBM cannot be imported"):
        harness.run("boosted-trees", **options)
