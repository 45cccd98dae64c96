"""Inputs on which a model once computed something other than what it claims."""

import numpy as np
import pytest
import torch
from scipy import sparse

from harness.baselines.boosted_trees import BoostedTrees
from harness.baselines.polyformer import PolyFormer
from harness.fit.methods import fit_method
from harness.fit.task import Supervision
from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors
from harness.ops.links import binary_links
from harness.study.protocol import Protocol
from harness.targets.classes import Classes


@pytest.mark.parametrize("seed", range(4))
def test_trees_predict_as_in_the_kept_round_although_some_rounds_add_no_tree(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, 200)
    x = random.random((200, 20)) < 0.25 + 0.3 * (np.arange(20) % 3 == labels[:, None])
    graph = Graph(sparse.csr_array(x, dtype="f"), sparse.csr_array((200, 200), dtype="f"), 3)
    target, train, val = Classes(["a", "b", "c"]), np.arange(100), np.arange(100, 200)
    split = Supervision(train, labels[train], val, labels[val], target, target.metrics["accuracy"])
    torch.manual_seed(seed)
    trees = BoostedTrees(graph, hops=0, leaf_size=40, column_share=0.05)
    fit = fit_method(trees, split, {}, Protocol(max_epochs=300))
    loss = target.loss(fit.logits(torch.tensor(val)), torch.tensor(labels[val]))
    assert loss.item() == pytest.approx(fit.history.val_loss[fit.history.best_epoch], abs=1e-6)


def test_polyformers_own_rate_is_for_its_attention_alone(graph):
    model = PolyFormer(graph, attention_lr=5e-5)
    names = {weight: name for name, weight in model.named_parameters()}
    slow, usual = ({names[x] for x in group["params"]} for group in model.parameter_groups())
    assert slow | usual == set(names.values()) and not slow & usual
    assert "blocks.0.query.weight" in slow
    assert {f"blocks.0.{part}.weight" for part in ("expand", "shrink", "feed_norm")} <= usual


def test_eigenvectors_repeat_on_a_graph_where_the_solver_restarts():
    hubs = np.r_[np.random.default_rng(0).integers(0, 10, 1490), np.arange(9)]
    links = binary_links(hubs, np.r_[np.arange(10, 1500), np.arange(1, 10)], 1500)
    features = sparse.csr_array(np.ones((1500, 1), "f"))
    first, second = (laplacian_eigenvectors(Graph(features, links, 2), 16) for _ in range(2))
    assert torch.equal(first, second)


@pytest.mark.slow
def test_an_mlp_that_fits_is_not_declined(cli, monkeypatch):
    random, nodes = np.random.default_rng(0), 100_000
    x, edges = random.normal(size=(nodes, 4)), random.integers(nodes, size=(5 * nodes, 2))
    np.savez("g.npz", x=x, y=np.arange(nodes) % 5, edges=edges)
    monkeypatch.setenv("HARNESS_MEMORY_GB", "0.4")
    printed = cli("run", "--datasets", "g.npz", "--models", "mlp", "--trials", 1, "--dry-run")
    assert printed.status == 0 and "declined" not in printed.out
