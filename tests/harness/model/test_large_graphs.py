"""Mini-batches, mapped tokens and capped shells, on graphs small enough to check by hand."""

from pathlib import Path

import numpy as np
import pytest
import torch

from harness.check.bench import SPLIT, TARGET
from harness.data.synthetic import heavy_tailed
from harness.fit.task import Supervision
from harness.fit.training import Trainer
from harness.model import Graph, token_table
from harness.model.capped_shells import capped_members
from tests.helpers import (
    NODES,
    TINY,
    assert_one_line_error,
    assert_same_function,
    breadth_first_distances,
    dense_links,
    make,
    scores,
)


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize(
    ("name", "settings"),
    [("mpformer", {}), ("mpformer-plus", {"reverse": True}), ("nagphormer", {})],
)
def test_batches_compute_what_full_batches_do(graph, monkeypatch, name, settings, mapped):
    if mapped:
        monkeypatch.setattr(token_table, "BYTES_IN_MEMORY", 1000)
        monkeypatch.setattr(token_table, "ENTRIES_AT_ONCE", 7 * graph.num_nodes)
    settings = settings | {"edges": "outgoing", "features": "row"}
    files, memmap = [], np.memmap
    monkeypatch.setattr(
        np, "memmap", lambda *x, **options: files.append(1) or memmap(*x, **options)
    )
    whole, batched = make(name, graph, **settings), make(name, graph, batch_size=8, **settings)
    batched.load_state_dict(whole.state_dict(keep_vars=True), assign=True)
    assert bool(files) == mapped
    assert_same_function(batched(NODES), whole(NODES), whole.parameters())
    assert whole.approximation() is None and "mini-batches of 8" in batched.approximation()


def test_a_large_graph_is_batched_unasked(graph, monkeypatch):
    assert make("mpformer", graph).nodes_per_step() is None
    monkeypatch.setattr(token_table, "FULL_BATCH_UP_TO", 39)
    assert make("mpformer", graph).nodes_per_step() == token_table.USUAL_BATCH


def test_an_epoch_visits_each_training_node_once_in_a_new_order(graph):
    model, seen = make("mpformer", graph, batch_size=8), []
    model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    train, val = np.arange(21), np.arange(21, 40)
    supervision = Supervision(train, train % 3, val, val % 3, TARGET, SPLIT.metric)
    trainer = Trainer(model, supervision, {"lr": 0.01, "weight_decay": 0})
    trainer.step(), next(trainer.epochs())
    assert max(map(len, seen)) <= 8
    first, second, checked = torch.cat(seen).split([21, 21, 19])
    assert sorted(first.tolist()) == sorted(second.tolist()) == list(train)
    assert not first.equal(second) and checked.tolist() == list(val)


@pytest.mark.parametrize("hop", [1, 2, 3])
def test_a_cap_that_no_shell_reaches_changes_nothing(graph, hop):
    view = graph.view(edges="outgoing")
    exact = breadth_first_distances(dense_links(view)) == hop
    assert np.array_equal(capped_members(view, hop, 40).toarray(), exact)


@pytest.mark.parametrize("hop", [1, 2])
def test_a_capped_shell_is_a_repeatable_sample_of_the_exact_one(monkeypatch, hop):
    monkeypatch.setattr("harness.model.capped_shells.CANDIDATES_AT_ONCE", 1000)
    data = heavy_tailed(150)
    graph = Graph(data.features, data.links, 5)
    exact = (breadth_first_distances(dense_links(graph)) == hop).numpy()
    sample = capped_members(graph, hop, 4).toarray()
    assert sample.sum(1).max() == 4 < exact.sum(1).max() and not sample[~exact].any()
    assert np.array_equal(sample, capped_members(graph.uncached(), hop, 4).toarray())
    # Taking each row's first few would favour low node numbers.
    assert sample.nonzero()[1].mean() == pytest.approx(exact.nonzero()[1].mean(), abs=15)


def test_the_results_name_the_cap_and_the_batches(run):
    pins = "[model.mpformer.settings]\nshell_cap = 5\nbatch_size = 64\n"
    Path("own.toml").write_text(f"{TINY.read_text()}{pins}[model.h2gcn.settings]\nshell_cap = 6\n")
    output = run("--suite", "own.toml", "--models", "mpformer,h2gcn", "--trials", 1).out
    for words in ("sampled down to 5 nodes", "mini-batches of 64", "sampled down to 6 nodes"):
        assert words in output and scores().approximation.str.contains(words).any()
    Path("own.toml").write_text(TINY.read_text() + pins.replace("5", "-5"))
    assert_one_line_error(run("--suite", "own.toml", "--models", "mpformer"), "0 or more")
