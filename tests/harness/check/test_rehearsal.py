"""No silent wrong score from a user's model, and no stale one."""

import json
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch_geometric.nn import GCNConv

import harness
from harness.check.bench import SPLIT, awkward_graph
from harness.check.contract import check_model
from harness.check.rehearsal import behaviour_of
from harness.model import Linear, Model, PyGModel
from harness.plugins.pairs import Pair
from harness.results.read import load_results
from harness.results.records import Behaviour
from tests.helpers import NODES, ROOT, TINY, assert_one_line_error, dense_links, normalised, scores

HEAD = """
import os, pathlib, torch
from torch import nn
from harness.model import Method, PyGModel
HERE = pathlib.Path(__file__).parent

class Net(nn.Module):
    def __init__(self, features, classes, layers):
        super().__init__()
        self.layers, self.out = layers, nn.Linear(16, classes)

    def forward(self, x):
        if not self.layers:
            self.layers.append(nn.Linear(x.shape[1], 16))
        return self.out(self.layers[0](x))

net = nn.Linear(32, 3)
"""
BUILD = "class Mine(PyGModel):\n    def build(self, features, classes):\n        return {}\n"
IN_A_METHOD = """
class Mine(Method):
    def fit(self, training):
        self.all = training.train(type("Inner", (PyGModel,), {"build": lambda *_: net})(self.graph))

    def predict(self, nodes):
        return self.all[nodes]
"""
FAULTS = [
    (BUILD.format("net"), "Linear(in_features=32, out_features=3, bias=True) keeps its weights"),
    (IN_A_METHOD, "keeps its weights"),
    (
        BUILD.format("Net(features, classes, [nn.Linear(features, 16)])"),
        "=16, bias=True) is used but never",
    ),
    (BUILD.format("Net(features, classes, nn.ModuleList())"), "never trained"),
    (BUILD.format("nn.Sequential(nn.Linear(features, classes), nn.Softmax(1))"), "softmax"),
]
SOUND = [
    "(net.reset_parameters(), net)[1]",
    "Net(features, classes, [nn.Linear(features, 16).requires_grad_(False)])",
    "nn.Sequential(nn.LazyLinear(classes), nn.LogSoftmax(1))",
]


@pytest.mark.parametrize(("code", "words"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_gets_one_line_and_fails_only_that_model(run, code, words):
    Path("own.py").write_text(HEAD + code)
    result = run("--models", "mlp,own.py:Mine", "--trials", 1, "--splits", 1)
    assert result.status == 1 and words in result.err and "Traceback" not in result.err
    assert set(scores().model) == {"mlp"}


def test_check_names_the_same_faults(cli):
    Path("own.py").write_text(HEAD + FAULTS[-1][0])
    assert "remove the last softmax" in cli("check", "own.py:Mine").out


@pytest.mark.parametrize("module", SOUND)
def test_what_only_looks_like_a_fault_runs(run, module):
    Path("own.py").write_text(HEAD + BUILD.format(module))
    assert run("--models", "own.py:Mine", "--trials", 1, "--splits", 1).status == 0


def sized_by(expression):
    # Written for this graph's 32 features, so that it fails on the first stand-in.
    layers = f"nn.Sequential(nn.Linear(32, w := int({expression})), nn.Linear(w, 3))"
    Path("own.py").write_text(HEAD + BUILD.format(layers))


def test_a_model_is_run_again_when_it_behaves_otherwise_whatever_the_cause(run, monkeypatch):
    def run_with(width):
        monkeypatch.setenv("WIDTH", width)
        result = run("--models", "own.py:Mine", "--trials", 1, "--splits", 1)
        return result.err.splitlines()[-1].split()[0], scores().parameters[0]

    sized_by("os.environ['WIDTH']")
    assert [run_with(each) for each in "4484"] == [("1", 147), ("0", 147), ("1", 291), ("1", 147)]
    run_with("8")
    for manifest in Path("out").rglob("run.json"):
        manifest.write_text("{")
    assert run_with("8")[1] == 291


def test_merge_refuses_one_class_with_two_configurations(run, cli):
    sized_by("(HERE / 'width.txt').read_text()")
    options = ["--models", "own.py:Mine", "--trials", 1, "--splits", 1]
    for folder, width, dataset in (("a", "4", "mixed"), ("b", "8", "homophilous")):
        Path("width.txt").write_text(width)
        run(*options, "--datasets", f"synthetic-{dataset}", "--out", folder)
    assert_one_line_error(cli("merge", "a", "b", "--out", "both"), "other behaviour", "Mine")
    run(*options, "--out", "a")
    assert cli("merge", "a", "b", "--out", "both").status == 0
    assert len(load_results(Path("both")).complete()) == 2


def test_rounding_or_another_generator_is_no_change_and_a_small_edit_is():
    class Dropped(Model):
        def __init__(self, graph, rate=0.5):
            super().__init__(graph)
            self.rate, self.linear = rate, Linear(graph.num_features, graph.num_classes)

        def forward(self, nodes):
            return self.linear(nn.functional.dropout(self.graph.dense_x, self.rate, self.training))[
                nodes
            ]

    pair = Pair(Dropped)
    usual, edited = (
        behaviour_of(pair, pair.default_settings() | {"rate": rate}, awkward_graph(), SPLIT)
        for rate in (0.5, 0.55)
    )
    rounded = usual.model_copy(update={"numbers": [x * (1 + 2e-5) for x in usual.numbers]})
    assert usual.agrees_with(Behaviour(**json.loads(rounded.model_dump_json())))
    assert not usual.agrees_with(edited)
    assert usual.agrees_with(edited.model_copy(update={"draws": [1.0, 2.0, 3.0]}))


@pytest.mark.filterwarnings("ignore:.* failed")
@pytest.mark.slow
def test_a_crash_a_hang_and_a_value_that_workers_lack_fail_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("harness.planning.rehearsals.IMPORT_SECONDS", 2)
    Path("crash.py").write_text("import ctypes; ctypes.string_at(0)")
    Path("hang.py").write_text("import time; time.sleep(1e4)")
    Path("my_config.py").write_text("WIDTH = 4")
    import my_config

    class Configured(PyGModel):
        def build(self, features, classes):
            return nn.Sequential(nn.Linear(features, my_config.WIDTH), nn.LazyLinear(classes))

    my_config.WIDTH = 8
    frame = harness.run(["crash.py:A", "hang.py:B", Configured], suite=TINY, trials=1, splits=1)
    del sys.modules["my_config"]
    said = capsys.readouterr().err
    assert list(frame.state) == ["failed"] * 3
    for words in (
        "crash.py crashed",
        "SIGSEGV",
        "hang.py took over 2 s",
        "does not reach the workers",
    ):
        assert words in said


def wrapped(graph, forward, **members):
    network = type("Network", (nn.Module,), {"forward": forward})()
    return type("Wrapped", (PyGModel,), {"build": lambda *_: network, **members})(graph)(NODES)


def test_arguments_go_by_name(graph):
    links, weight, x = dense_links(graph), torch.randn(30, 3), graph.dense_x
    for product in (torch.mm, torch.spmm, torch.sparse.mm):
        found = wrapped(graph, lambda _, x, adj, product=product: product(adj, x @ weight))
        torch.testing.assert_close(found, (normalised(links) @ x @ weight)[NODES])
    found = wrapped(graph, lambda _, adj_t, batch, x: adj_t @ (x @ weight) + batch[:, None])
    torch.testing.assert_close(found, (links @ x @ weight)[NODES])


def test_an_edge_index_may_have_any_name_but_a_matrixs(graph):
    layer = GCNConv(30, 3)
    expected = layer(graph.dense_x, graph.edge_index)[NODES]
    torch.testing.assert_close(wrapped(graph, lambda _, h, e=None: layer(h, e)), expected)
    with pytest.raises(RuntimeError, match="name that argument `edge_index`"):
        wrapped(graph, lambda _, h, adj: layer(h, adj))


@pytest.mark.parametrize("name", ["SGFormer", "Polynormer", "MLP"])
def test_pygs_own_models_run_from_one_line(run, name):
    if not hasattr(pytest.importorskip("torch_geometric.nn.models"), name):
        pytest.skip(f"this version of PyG has no {name}")
    model = f"{ROOT}/examples/pyg_published.py:{name}"
    assert run("--models", model, "--trials", 1, "--splits", 1).status == 0


def test_the_features_can_become_a_weights_data(graph):
    weight = nn.Parameter(torch.zeros(1))

    def forward(_, x):
        weight.data = x
        return weight * 2

    assert torch.equal(wrapped(graph, forward), 2 * graph.dense_x[NODES])


def test_a_view_with_a_tensor_for_features_is_refused(graph):
    with pytest.raises(harness.InputError, match="'raw' or 'row'"):
        graph.view(features=graph.dense_x)


def test_a_sparse_embedding_trains_under_a_schedule():
    class Embedded(Model):
        def __init__(self, graph):
            super().__init__(graph)
            self.table = nn.Embedding(graph.num_nodes, graph.num_classes, sparse=True)

        def forward(self, nodes):
            return self.table(nodes)

        def build_schedule(self, optimiser):
            return torch.optim.lr_scheduler.StepLR(optimiser, 100)

    assert [problem for _, problem in check_model(Embedded) if problem] == []


def test_a_fit_is_charged_for_its_other_threads(run):
    Path("own.py").write_text(
        HEAD
        + """
import threading, time
def spin():
    while time.thread_time() < 0.3:
        pass

class Mine(Method):
    def fit(self, training):
        if self.graph.num_nodes > 100:
            (thread := threading.Thread(target=spin)).start()
            thread.join()

    def predict(self, nodes):
        return torch.ones(len(nodes), 3)
"""
    )
    run("--models", "own.py:Mine", "--trials", 1, "--splits", 1)
    assert load_results(Path("out")).complete()[0].fits[0].seconds >= 0.29
