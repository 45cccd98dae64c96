"""Any encoding, in any backbone."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn
from torch_geometric.nn import SGConv

import harness
from harness.check.bench import NODES, SPLIT, awkward_graph
from harness.check.contract import check_model
from harness.check.learners import Learner
from harness.errors import Declined
from harness.fit.training import Trainer
from harness.model import Choice, Linear, Model, NodeEncoding, PyGModel, When
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_encoding, find_model
from harness.plugins.pairs import Pair
from harness.results.read import load_results
from harness.results.snapshot import open_results
from harness.studies.suite import load_suite
from tests.helpers import ROOT, TINY, assert_one_line_error, scores
from tests.typesetting import needs_latex, typeset

EXAMPLES = [
    f"{ROOT}/examples/node_encoding.py:PageRank",
    f"{ROOT}/examples/token_encoding.py:HopGates",
]
WITH_TOKENS = ["mpformer", "mpformer-plus", "nagphormer", "polyformer"]
WITHOUT_FEATURES = ["link", "label-propagation"]


class Given(NodeEncoding):
    def __init__(self, graph, seed=1):
        super().__init__(graph)
        self.seed = seed

    def forward(self):
        return torch.randn(self.graph.num_nodes, 3, generator=torch.manual_seed(self.seed))


class Table(NodeEncoding):
    def __init__(self, graph):
        super().__init__(graph)
        self.table = nn.Parameter(torch.randn(graph.num_nodes, 3))

    def forward(self):
        return self.table


class Wrapped(PyGModel):
    def build(self, features, classes):
        return nn.Sequential(nn.Dropout(0.2), nn.Linear(features, classes))


class PlainTensors(Wrapped):
    sparse_features = False


class KeepsFeatures(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.x, self.linear = self.read(graph), Linear(graph.num_features, graph.num_classes)

    def read(self, graph):
        return graph.dense_x

    def forward(self, nodes):
        return self.linear(self.x)[nodes]

    def build_optimiser(self, lr, weight_decay):
        return torch.optim.SGD(self.linear.parameters(), lr)


class SmoothsOnce(KeepsFeatures):
    def read(self, graph):
        return graph.adjacency("mean") @ graph.dense_x


def pair_of(model, encoding):
    return Pair(find_model(model), find_encoding(encoding))


def learner(model, encoding, graph=None, **changes):
    pair = pair_of(model, encoding)
    return Learner(pair, pair.default_settings() | changes, graph)


BACKBONES = [*builtin_modules(), Wrapped, PlainTensors, KeepsFeatures]


@pytest.mark.parametrize("encoding", [*builtin_modules("encoding"), *EXAMPLES])
@pytest.mark.slow
def test_every_encoding_keeps_the_contract(encoding):
    assert [problem for _, problem in check_model(encoding) if problem] == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_under_twenty_lines(example):
    assert len(Path(example.rpartition(":")[0]).read_text().splitlines()) < 20


@pytest.mark.parametrize("model", BACKBONES)
def test_a_fixed_encoding_reaches_every_backbone_that_reads_features(model):
    pair = pair_of(model, Given)
    if model in WITHOUT_FEATURES:
        assert "reads no node features" in pair.declines(awkward_graph(), pair.default_settings())
        return
    options = {"leaf_size": 1} if "leaf_size" in pair.default_settings() else {}
    first, second = (
        learner(model, Given, **options, **{"encoding.seed": seed}).train().logits()
        for seed in (1, 2)
    )
    assert not torch.equal(first, second)


@pytest.mark.parametrize(
    ("model", "dense"),
    [(model, False) for model in BACKBONES if model not in WITHOUT_FEATURES]
    + [(model, True) for model in ("gcn", "mlp", "gps", Wrapped)],
)
def test_a_learned_encoding_is_trained_by_every_network(model, dense):
    if not issubclass(find_model(model), Model):
        with pytest.raises(Declined, match="fits itself"):
            learner(model, Table)
        return
    found = learner(model, Table, awkward_graph(dense), weight_decay=0.0)
    table = found.method.named_encoding.encoding.table
    start, before = table.detach().clone(), found.train(3).logits()
    assert not torch.equal(table, start)
    table.data = torch.randn_like(start)
    assert not torch.equal(found.logits(), before)


def test_a_learned_encoding_gets_the_gradient_of_plain_concatenation():
    found = learner("mlp", Table, dropout=0.0, input_dropout=0.0)
    model, nodes, labels = found.method, torch.arange(NODES), torch.arange(NODES) % 3
    columns = model.named_encoding
    loss = Trainer(model, SPLIT, {"lr": 0.1, "weight_decay": 0.0}).loss(nodes, labels)
    x = torch.cat([awkward_graph().dense_x, columns.factor * columns.encoding.table], dim=1)
    plain = nn.functional.cross_entropy(model.run_layers(x, None), labels)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, columns.encoding.table) for y in (loss, plain))
    )


class Caching(PyGModel):
    def build(self, features, classes):
        return SGConv(features, classes, cached=True)


@pytest.mark.parametrize(
    "options", [(SmoothsOnce, {}), (Caching, {}), ("nagphormer", {"batch_size": 16})]
)
def test_a_backbone_that_reads_features_once_declines_a_learned_encoding(options):
    model, changes = options
    learner(model, Given, **changes).train()
    with pytest.raises(Declined, match="only once"):
        learner(model, Table, **changes).train()


@pytest.mark.parametrize("model", builtin_modules())
def test_a_token_encoding_reaches_exactly_the_backbones_with_tokens(model):
    pair = pair_of(model, "heterpos")
    reason = pair.declines(awkward_graph(), pair.default_settings())
    assert (reason is None) == (model in WITH_TOKENS)
    if reason is None:
        assert not torch.equal(*(learner(model, name).logits() for name in ("heterpos", "none")))


@pytest.mark.parametrize("name", ["heterpos", "none"])
def test_a_named_token_encoding_is_mpformers_own_of_that_name(name):
    own = Pair(find_model("mpformer"))
    pinned = Learner(own, own.default_settings() | {"encoding": name}).train(3).logits()
    assert torch.equal(learner("mpformer", name).train(3).logits(), pinned)


@pytest.mark.parametrize("model", ["gps", "gt", "nagphormer", "graphormer", "mpformer-plus"])
def test_none_takes_out_the_backbones_own_encoding(model):
    own = Pair(find_model(model))
    networks = [Learner(own, own.default_settings()).method, learner(model, "none").method]
    with_own, without = (len(list(each.parameters())) for each in networks)
    assert without < with_own


def test_an_encodings_scale_does_not_matter():
    class Tiny(Given):
        def forward(self):
            return 1e-6 * super().forward()

    torch.testing.assert_close(*(learner("gcn", each).train().logits() for each in (Given, Tiny)))


class Slow(NodeEncoding):
    calls = 0
    space = {"kind": Choice("a", "b"), "size": When("kind", "b", Choice(1, 2))}

    def __init__(self, graph, kind="a", size=1):
        super().__init__(graph)

    def forward(self):
        if self.graph.num_nodes > NODES:
            Slow.calls += 1
            sum(range(10**7))
        return torch.ones(self.graph.num_nodes, 1)


@pytest.mark.slow
def test_a_fixed_encoding_is_computed_once_and_charged_to_every_fit(cli):
    harness.run(["mlp", "gcn"], encodings=Slow, suite=TINY, trials=1, out="out", track=False)
    fits = [fit for cell in load_results(Path("out")).complete() for fit in cell.fits]
    assert Slow.calls == 1 and len(fits) == 6 and min(fit.setup_seconds for fit in fits) > 0.03


@pytest.mark.slow
def test_a_row_searches_its_encodings_settings_and_none_that_it_does_not_use(cli):
    options = {"suite": TINY, "splits": 1, "out": "out", "track": False}
    harness.run("mpformer", encodings=["none", "heterpos", Slow], **options)
    cells = {row: cell.cell for (row, _), cell in load_results(Path("out")).cells.items()}
    plain = set(cells["mpformer+none"].space)
    assert not plain & {"c", "frequencies", "start"}
    extra = {
        row: {name.removeprefix("encoding.") for name in cell.space.keys() - plain}
        for row, cell in cells.items()
    }
    assert extra["mpformer+heterpos"] == {"c", "frequencies", "start"}
    assert extra["mpformer+Slow"] == {"strength", "kind", "size"}
    assert {cell.trials for cell in cells.values()} == {3}


def test_naming_no_encoding_keeps_the_stored_fits(run):
    run("--models", "gcn", "--trials", 1)
    assert (
        "3 fits computed, 6 reused"
        in run("--models", "gcn", "--trials", 1, "--encodings", "own,none,degree").err
    )
    assert list(scores().encoding.fillna("").unique()) == ["", "none", "degree"]


@needs_latex
@pytest.mark.figures
@pytest.mark.slow
def test_one_command_gives_the_grid_its_verdict_and_tables_for_a_paper(run, cli):
    encodings = ",".join(["none", "laplacian", *EXAMPLES])
    result = run(
        "--models",
        "mlp,nagphormer",
        "--encodings",
        encodings,
        "--trials",
        1,
        "--datasets",
        "synthetic-structure",
    )
    assert result.status == 0 and "no hop tokens" in result.out
    assert set(scores().model) == {"mlp", "nagphormer"}
    lines = Path("out/tables/encodings.md").read_text().splitlines()
    assert all(
        any(line.startswith(f"| {name} |") and "**" in line for line in lines)
        for name in ("mlp", "nagphormer")
    )
    page = Path("out/report.html").read_text()
    assert page.index("Your encoding PageRank") < page.index("The encoding Laplacian")
    assert "against the encoding None" in page and Path("out/figures/gains.pdf").exists()
    assert "dwivedi2023" in Path("out/tables/references.bib").read_text()
    names = ("encodings", "encodings-paired", "gains")
    tables = [Path(f"out/tables/{name}.tex").read_text() for name in names]
    assert "Overfull" not in typeset(tables, columns=2)
    assert "same backbone with the encoding Laplacian" in " ".join(
        cli("report", "out", "--against", "laplacian").out.split()
    )
    assert_one_line_error(cli("report", "out", "--against", "laplace"), "'laplacian'")


@pytest.mark.slow
def test_an_own_encoding_joins_a_snapshot_and_a_broken_one_fails_alone(run, cli):
    run("--models", "mlp,gcn", "--encodings", "none,degree")
    cli("report", "out", "--share", "shared")
    assert load_suite("shared/whole-study.toml").encodings_of("gcn") == ["none", "degree"]
    shutil.copy(ROOT / "examples" / "node_encoding.py", "mine.py")
    Path("broken.py").write_text("1 / 0")
    result = cli(
        "run",
        "--from",
        "shared",
        "--encodings",
        "mine.py:PageRank,broken.py:X",
        "--out",
        "new",
        "--no-tracking",
    )
    assert result.status == 1 and "ZeroDivisionError" in result.err
    origins = scores("new").fillna("").groupby("encoding").origin.unique().map(list)
    assert origins.to_dict() == {"PageRank": [""], "degree": ["copied"], "none": ["copied"]}
    assert cli("run", "--from", "shared", "--out", "again", "--no-tracking").status == 0
    assert scores("again").test.equals(scores().test)


def test_a_report_takes_a_backbone_for_all_its_rows(run, cli):
    run("--models", "mlp,gcn", "--encodings", "own,degree", "--trials", 1)
    assert cli("report", "out", "--models", "gcn,mlp+degree", "--share", "shared").status == 0
    assert list(open_results(Path("shared")).manifest.rows) == ["gcn", "gcn+degree", "mlp+degree"]
    assert_one_line_error(cli("report", "out", "--models", "mine.py:"), "unknown model")


def test_a_suite_pins_an_encodings_settings_and_a_wrong_name_is_caught(run):
    suite = TINY.read_text() + "\n[encoding.laplacian]\ncount = 3\n"
    Path("s.toml").write_text('encodings = ["laplacian"]\n' + suite)
    run("--suite", "s.toml", "--models", "gcn", "--splits", 1)
    (cell,) = load_results(Path("out")).complete()
    assert (
        cell.searches[0].settings["encoding.count"] == 3 and "encoding.count" not in cell.cell.space
    )
    assert_one_line_error(run("--encodings", "laplace"), "unknown encoding", "'laplacian'")
    assert_one_line_error(run("--encodings", f"{ROOT}/examples/my_model.py:MyNet"), "NodeEncoding")
    Path("s.toml").write_text(suite.replace("laplacian", "laplace"))
    assert_one_line_error(run("--suite", "s.toml"), "unknown encoding")
