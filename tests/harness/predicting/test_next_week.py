"""What was fitted is applied again, and a changed model keeps nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import harness
from harness.plugins.builtin import builtin_modules
from tests.helpers import TINY, assert_one_line_error
from tests.own_graphs import both_ways, noise, save, score

N = 120
ATTEND_GLOBALLY = {
    *("difformer", "exphormer", "gps", "graphormer", "nodeformer", "polynormer", "sgformer"),
    *("transformer", "cobformer", "grit", "specformer"),
}
OF_PAIRS = {"rrwp", "shortest-path"}  # only models that attend globally take these
FIT_ONE_GRAPH = {"link", "linkx", "glognn", "correct-and-smooth"}
NETS = """
import json
import torch
from torch.nn import functional as F
from torch_geometric.nn import SAGEConv
from harness.model import Linear, Model, PyGModel

class Plain(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)
    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]

class Dropping(Plain):
    def forward(self, nodes):
        return self.linear(F.dropout(self.graph.dense_x, 0.5))[nodes]

class Careless(Plain):
    def forward(self, nodes):
        return self.linear(self.graph.x)[: len(nodes)]

class Configured(Plain):
    def start_epoch(self, epoch):
        self.linear.requires_grad_(True)
        self.late = epoch > json.load(open("config.json"))["from"]

class Scheduled(Plain):
    def build_schedule(self, optimiser):
        import os
        return torch.optim.lr_scheduler.StepLR(optimiser, int(os.environ["EVERY"]), 0.01)

class Hearing(Plain):
    def receive_labels(self, nodes, labels):
        self.given = torch.zeros(self.graph.num_nodes, self.graph.num_classes)
        self.given[nodes, labels] = 1
    def forward(self, nodes):
        return super().forward(nodes) + (self.graph.adjacency() @ self.given)[nodes]

class Holder(SAGEConv):
    def forward(self, x):
        return super().forward(x, self.edges)

class Buffered(PyGModel):
    def build(self, features, classes):
        module = Holder(features, classes)
        module.register_buffer("edges", self.graph.edge_index)
        return module

class Given(PyGModel):
    def build(self, features, classes):
        return SAGEConv(features, classes)
"""


@pytest.fixture
def random(cli):
    Path("nets.py").write_text(NETS)
    return np.random.default_rng(0)


@pytest.fixture
def nodes(random):
    return pd.DataFrame(
        {"id": range(N), "label": random.integers(2, size=N), **noise(random, N, 3)}
    )


def chances(*arguments, **options):
    return harness.predict("out", *arguments, split=0, **options).p_1.to_numpy()


@pytest.mark.parametrize(
    ("model", "encoding"),
    [(name, None) for name in sorted(builtin_modules().keys() - ATTEND_GLOBALLY)]
    + [("nagphormer", name) for name in builtin_modules("encoding") if name not in OF_PAIRS],
)
@pytest.mark.slow
def test_an_unconnected_part_changes_no_old_nodes_prediction(random, nodes, model, encoding):
    old = pd.DataFrame(
        both_ways(*random.integers(N, size=(2, 300)), weight=random.integers(1, 5, 300))
    )
    chain = pd.DataFrame(both_ways(np.arange(N, N + 5), np.arange(N + 1, N + 6), weight=[40] * 5))
    extra = nodes[:6].assign(id=range(N, N + 6), f0=9.0)
    save("old", nodes, old), save("new", pd.concat([nodes, extra]), pd.concat([old, chain]))
    score(model, "old", suite=TINY, encodings=encoding, keep_weights=True, out="out")
    if model in FIT_ONE_GRAPH:
        with pytest.raises(harness.InputError, match="cannot score that graph"):
            chances(model, graph="new")
    else:
        before, after = (chances(model, graph=x, encoding=encoding) for x in (None, "new"))
        np.testing.assert_allclose(after[:N], before, atol=2e-5)


def test_eigenvectors_extend_to_new_nodes_and_decline_a_graph_of_strangers(random):
    labels = np.arange(330) % 3
    pairs = np.argwhere(
        random.random((330, 330)) < np.where(labels[:, None] == labels, 0.06, 0.002)
    )
    table = pd.DataFrame({"id": range(330), "label": labels, **noise(random, 330, 1)})
    save("old", table[:300], both_ways(*pairs[pairs.max(axis=1) < 300].T))
    score("mlp", "old", encodings="laplacian", out="out")
    found = harness.predict("out", graph=save("new", table, both_ways(*pairs.T)))
    assert (found.label.astype(int) == labels)[300:].mean() > 0.9
    save("strangers", table.assign(id=table.id + 1000), both_ways(*pairs.T + 1000))
    with pytest.raises(harness.InputError, match="eigenvectors belong to"):
        harness.predict("out", graph="strangers")


def test_a_later_file_is_read_as_the_first_was(random, nodes):
    days = pd.to_datetime(19_000 + random.integers(300, size=N), unit="D")
    days = days.where(np.arange(N) > 60, days.map(lambda day: day.replace(day=min(day.day, 12))))
    nodes = nodes.assign(
        opened=days.strftime("%d/%m/%Y"),
        code=10 * (nodes.id % 4),
        area=np.resize(["North", "South"], N),
    )
    ring = {"source": nodes.id, "target": np.roll(nodes.id, 1), "weight": nodes.id % 3 + 1}
    score(["mlp", "gcn"], save("old", nodes, ring), columns={"categorical": ["code"]}, out="out")
    week = nodes[:60].assign(code=nodes.code.astype(float), area=nodes.area.str.lower())
    no_edges = {"source": [], "target": [], "weight": []}
    np.testing.assert_allclose(
        chances("mlp", graph=save("early", week, no_edges)), chances("mlp")[:60], atol=1e-6
    )
    assert len(chances("gcn", graph=save("ones", nodes, ring | {"weight": 1}))) == N
    changes = {
        "area": np.resize(["East", "West"], N),
        "f0": np.nan,
        "opened": 20240101,
        "f1": "low",
    }
    for name, values in changes.items():
        with pytest.raises(harness.InputError, match=repr(name)):
            chances("mlp", graph=save("odd", nodes.assign(**{name: values}), ring))


def test_rows_of_another_graph_do_not_get_the_old_rows_labels(random):
    def graph(labels):
        pairs = np.argwhere(random.random((N, N)) < 0.1 * (labels[:, None] == labels))
        return Data(torch.randn(N, 3), torch.tensor(pairs.T), y=torch.tensor(labels))

    labels = np.arange(N) * 2 // N
    old = graph(labels)
    assert score("nets.py:Hearing", {"old": old}, out="out") > 95
    same, other = (chances("nets.py:Hearing", graph=x) > 0.5 for x in (old, graph(1 - labels)))
    assert (same == labels).mean() > 0.95 and 0.3 < (other == labels).mean() < 0.7


def test_a_buffer_of_edges_is_the_new_graphs_though_it_has_the_old_size(nodes):
    def ring(step):
        return both_ways(np.arange(N), (np.arange(N) + step) % N)

    score(["nets.py:Given", "nets.py:Buffered"], save("old", nodes, ring(1)), out="out")
    save("new", pd.concat([nodes, nodes[:1].assign(id=N)]), ring(7))
    given, buffered = (chances(f"nets.py:{name}", graph="new") for name in ("Given", "Buffered"))
    np.testing.assert_allclose(buffered, given, atol=1e-5)


def test_a_labelled_node_is_predicted_only_by_the_splits_that_held_it_out(random):
    save("g", {"label": random.integers(2, size=300), **noise(random, 300, 40)})
    score("column-trees", "g", splits=5, out="out")
    found = harness.predict("out")
    tested = found.query("part == 'test'")
    assert 0.4 < (tested.label == tested.true_label).mean() < 0.6
    assert found.label.notna().equals(found.part == "test") and 150 < len(tested) < 300


def test_without_a_model_the_best_on_validation_that_can_score_is_taken(random, nodes, cli):
    nodes = nodes.assign(f0=nodes.f0 + nodes.label)
    cliques = np.argwhere(nodes.label.to_numpy()[:, None] == nodes.label.to_numpy())[::7]
    score(["mlp", "correct-and-smooth"], save("old", nodes, both_ways(*cliques.T)), out="out")
    shutil.move("old", "new")  # so that nothing could be refitted
    assert "correct-and-smooth scores" in cli("predict", "out").err
    said = cli("predict", "out", "--graph", "new").err
    assert "fits itself to one graph" in said and "mlp scores" in said and "efit" not in said


def test_damage_and_another_graph_are_named(random, nodes, cli):
    def ring(step):
        return both_ways(np.arange(N), (np.arange(N) + step) % N)

    score("mlp", save("g", nodes, ring(1)), out="out")
    assert cli("predict", "out", "--dataset", "./g").status == 0
    save("g", nodes, ring(2))
    assert_one_line_error(cli("predict", "out", "--dataset", "./g"), "not the graph", "--graph")
    (stored,) = Path("out/records/nodes").iterdir()
    stored.write_bytes(stored.read_bytes()[:99])
    assert_one_line_error(cli("predict", "out"), stored.name, "damaged")


@pytest.mark.parametrize("model", ["Configured", "Scheduled"])
def test_a_change_that_shows_only_late_keeps_no_fit(nodes, run, cli, monkeypatch, model):
    def configure(epoch):
        Path("config.json").write_text(json.dumps({"from": epoch}))
        monkeypatch.setenv("EVERY", str(epoch))

    options = ["--models", f"nets.py:{model}", "--datasets", save("g", nodes), "--trials", 1]
    predict = ["predict", "out", "--model", f"nets.py:{model}", "--graph", "g"]
    configure(50)
    run(*options)
    assert "0 fits computed" in run(*options).err and cli(*predict).status == 0
    configure(60)
    assert_one_line_error(cli(*predict), "has changed since it was trained")
    assert "3 fits computed" in run(*options).err


@pytest.mark.parametrize(
    ("model", "words"), [("Dropping", "every dropout"), ("Careless", "rows of `nodes`")]
)
def test_the_rehearsal_refuses_what_would_give_a_wrong_score(random, run, model, words):
    result = run("--models", f"nets.py:{model}")
    assert result.status == 1 and words in result.err and "0 fits computed" in result.err
