"""Regression and multi-label tasks, from the files to the predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics
from torch_geometric.data import Data

import harness
from harness.check.bench import EVEN, ODD, awkward_graph
from harness.data.audit import edge_homophily
from harness.data.load import load_dataset
from harness.fit.methods import fit_method
from harness.fit.task import Supervision
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_encoding, find_model
from harness.plugins.pairs import Pair
from harness.results.read import load_results
from harness.study.columns import Columns
from harness.study.protocol import Protocol
from harness.targets import TARGETS
from harness.tracking.runs import runs_of
from tests.helpers import ROOT, assert_one_line_error, flat, scores
from tests.own_graphs import QUICK, noise, save, score
from tests.typesetting import needs_latex, typeset

N = 300
BACKBONES = {"rrwp": "transformer", "shortest-path": "transformer"}
ONLY_CLASSES = {"correct-and-smooth"}


@pytest.fixture
def features(cli):
    return noise(np.random.default_rng(0), N, 4)


@pytest.fixture
def amounts(features):
    """In the thousands, and unknown for every tenth node."""
    values = 5000 + 1000 * (features["f0"] - features["f1"]) + 0.5
    return save("amounts", {"label": np.where(np.arange(N) % 10, values, np.nan), **features})


@pytest.fixture
def flags(features):
    f0, f1, f2, f3 = features.values()
    return pd.DataFrame({"a": f0 + f1 > 0, "b": f1 + f2 > 1, "c": f3 - f0 > 0}).astype(int)


def tags_of(flags):
    return [";".join(flags.columns[row == 1]) for row in flags.to_numpy()]


@pytest.mark.parametrize("task", ["regression", "multi-label"])
@pytest.mark.parametrize(
    ("model", "encoding"),
    [(name, None) for name in builtin_modules()]
    + [(BACKBONES.get(name, "nagphormer"), name) for name in builtin_modules("encoding")],
)
@pytest.mark.slow
def test_every_model_and_encoding_learns_the_task_or_declines(task, model, encoding):
    signal = torch.tensor(awkward_graph().stored_features[:, :2].toarray() == 1).numpy()
    labels = signal.astype(float) if task == "multi-label" else 50.0 * signal[:, :1] - 20
    target = TARGETS[task](TARGETS[task].numbered(labels)).fitted(labels[EVEN])
    graph, pair = (
        awkward_graph(target=target),
        Pair(find_model(model), encoding and find_encoding(encoding)),
    )
    settings = pair.default_settings()
    settings |= {name: 0.0 for name in settings if name.endswith("dropout")}
    if model in ONLY_CLASSES:
        assert "classification only" in pair.declines(graph, settings)
        return
    # It is scored where it trains, since LINK can do nothing else on random edges.
    metric = next(iter(target.metrics.values()))
    split = Supervision(EVEN, labels[EVEN], EVEN, labels[EVEN], target, metric)
    trained = fit_method(pair.build(graph, settings), split, settings, Protocol(max_epochs=40))
    constant = metric.merit(np.tile(labels[EVEN].mean(0), (len(ODD), 1)), labels[EVEN])
    assert trained.val > constant + 5


def test_amounts_need_no_option_and_come_back_in_their_units(amounts):
    rows = harness.run(["mlp", "column-trees"], amounts, **QUICK, out="out")
    assert set(rows.metric) == {"r2"} and rows.test.min() > 60
    found = harness.predict("out", "mlp")
    test = found.query("part == 'test'")
    assert 100 * metrics.r2_score(test.true_label, test.label) == pytest.approx(rows.test[0])
    assert found.true_label.isna().sum() == 30 and found.label[::10].between(0, 10_000).all()
    for model in ("mlp", "column-trees"):
        stored, again = (harness.predict("out", model, graph=x, split=0) for x in (None, amounts))
        np.testing.assert_allclose(again.label, stored.label, rtol=1e-5)


def test_only_training_labels_scale_the_target(features):
    parts, label = np.resize(["train", "val", "test"], N), features["f0"] + features["f1"]
    for name, factor in (("plain", 1), ("wild", 1e6)):
        labels = np.where(parts == "test", factor * label, label)
        score("mlp", save(name, {"label": labels, "split": parts, **features}), out=f"{name}-out")
    first, second = (harness.predict(f"{name}-out", split=0).label for name in ("plain", "wild"))
    assert first.equals(second)


def test_one_huge_amount_does_not_flatten_the_others(features):
    parts, labels = np.resize(["train", "val", "test"], N), 100 * (features["f0"] + features["f1"])
    labels[0] = 1e9
    assert score("column-trees", save("g", {"label": labels, "split": parts, **features})) > 40


@needs_latex
@pytest.mark.slow
def test_where_lower_is_better_everything_prefers_lower(amounts, flags, features, cli):
    save("tagged", {"label": tags_of(flags), **features})
    Path("own.toml").write_text(
        'models = ["mlp", "link"]\ndatasets = ["amounts", "tagged", "synthetic-mixed"]\n'
        'trials = 3\nsplits = 3\nreference = "link"\nmetric_on.amounts = "mae"\n'
        'columns.tagged.task = "multi-label"\ncolumns.tagged.unlabelled = []\n'
        "training.max_epochs = 40"
    )
    printed = cli("run", "--suite", "own.toml", "--out", "out", "--no-tracking").out
    means = scores().query("dataset == 'amounts'").groupby("model").test.mean()
    assert 0 < means.mlp < means.link and f"*{means.mlp:.1f} ±" in printed.replace(
        f"{means.mlp:.0f} ", f"{means.mlp:.1f} "
    )
    assert "MAE, where lower is better" in flat(printed) and "macro average precision" in flat(
        printed
    )
    assert "mlp is better" in cli("compare", "out", "link", "mlp").out
    assert "Mean absolute error" in cli("explain", "out", "link", "mlp").out
    results = load_results(Path("out"))
    cell = results.cells["mlp", "amounts"]
    for search, fit in zip(cell.searches, cell.fits, strict=True):
        assert -fit.val <= min(-trial.estimate for trial in search.trials)
    parent, children = runs_of(results.manifest, cell)
    assert parent.metrics["test_mean"] == pytest.approx(means.mlp)
    assert all(x.metrics["val"] > 0 and min(x.curves["val"].values()) > 0 for x in children)
    typeset([Path("out/tables/accuracy.tex").read_text()], "booktabs")


def test_a_matrix_several_columns_and_tags_are_the_same_labels(flags, features):
    tags, columns = (
        save("t", {"label": tags_of(flags), **features}),
        save("c", {**flags, **features}),
    )
    data = harness.load(tags, columns={"task": "multi-label", "unlabelled": []})
    assert torch.equal(data.y, torch.tensor(flags.to_numpy()).float())  # no tag is no gap
    assert torch.equal(harness.load(columns, columns={"label": ["a", "b", "c"]}).y, data.y)
    rows = harness.run("mlp", Data(data.x, data.edge_index, y=data.y), **QUICK, out="out")
    found = harness.predict("out").query("part == 'test'")
    truth = flags.iloc[found.index]
    expected = 100 * metrics.average_precision_score(truth, found.filter(like="p_"))
    assert rows.test[0] == pytest.approx(expected) and expected > 85
    assert (found.label == found.true_label).mean() > 0.6


def test_a_label_that_a_part_lacks_is_left_out_and_the_table_says_so(flags, features, run):
    save("g", {**flags, "rare": np.arange(N) == 0, **features})
    printed = run("--datasets", "g", "--label-column", "a,b,c,rare", "--trials", 1).out
    assert "leaves out any label" in printed and "happens to: rare" in printed


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (np.arange(N) % 19, "regression"),
        (np.arange(N) % 7 - 3, "regression"),
        ([0.5, *np.arange(1, N) % 3], "regression"),
        (np.resize(["a", "b", "a;b", ""], N), "multi-label"),
    ],
)
def test_labels_that_could_be_either_are_refused_with_the_task_to_give(cli, features, labels, task):
    save("g", {"label": labels, **features})
    assert_one_line_error(cli("audit", "g"), f"--task {task}", "--task classification")
    assert "(0 unlabelled)" in cli("audit", "g", "--task", task, "--unlabelled", "").out


def test_signed_classes_are_all_kept(features):
    save("g", {"label": np.arange(N) % 7 - 3, **features})
    assert load_dataset("g", Columns(task="classification")).target.width == 7


def test_faulty_labels_are_named(cli, flags, features, amounts):
    save("word", {"label": ["much", *features["f0"][1:]], **features})
    assert_one_line_error(cli("audit", "word"), "row 2", "'much'")
    save("two", {**flags.assign(b=2 * flags.b), **features})
    assert_one_line_error(cli("audit", "two", "--label-column", "a,b"), "'b'", "neither 0 nor 1")
    asked = ["run", "--models", "mlp", "--datasets"]
    assert_one_line_error(cli(*asked, amounts, "--metric", "accuracy"), "regression on amounts")
    assert_one_line_error(
        cli(*asked, "synthetic-mixed", "--task", "regression"), "leave out --task"
    )


def test_a_log_softmax_does_no_harm_and_a_loss_for_classes_declines(amounts):
    Path("net.py").write_text(
        "import torch\nfrom harness.model import PyGModel\n"
        "class Module(torch.nn.Linear):\n"
        "    def forward(self, x): return super().forward(x).log_softmax(-1)\n"
        "class Net(PyGModel):\n"
        "    def build(self, features, classes): return Module(features, classes)\n"
    )
    assert score("net.py:Net", amounts) > 95
    (own,) = (
        x
        for x in (ROOT / "examples/own_training.py").read_text().splitlines()
        if x.startswith("class ")
    )
    with pytest.warns(UserWarning, match="classification only"):
        score(f"{ROOT / 'examples/own_training.py'}:{own[6:].partition('(')[0]}", amounts)


def test_an_own_metric_finds_its_direction_and_is_known_by_its_code(amounts, run, cli):
    code = "import numpy\ndef worst(labels, found): return {}numpy.abs(labels - found).max()"
    Path("mine.py").write_text(code.format(""))
    options = ["--datasets", amounts, "--models", "mlp", "--metric", "mine.py:worst", "--splits", 1]
    assert "worst, where lower is better" in flat(run(*options).out)
    test = harness.predict("out").query("part == 'test'")
    assert scores().test[0] == pytest.approx((test.label - test.true_label).abs().max())
    cli("report", "out", "--share", "shared", "--with-code")
    assert Path("shared/mine.py").read_text() == code.format("")
    assert_one_line_error(
        cli("run", "--from", "shared", "--datasets", amounts), "--metric mine.py:worst"
    )
    Path("mine.py").write_text(code.format("2 * "))
    changed = run(*options)
    assert changed.status == 2 and "another --out" in changed.err.splitlines()[-1]
    Path("mine.py").write_text(code.format("0 * "))
    assert_one_line_error(run(*options), "cannot rank")


@pytest.mark.parametrize(
    ("name", "gaps", "columns", "agreement"),
    [
        ("county-election", 122, 6, 0.62),
        ("county-unemployment", 17, 6, 0.75),
        ("twitch-ptbr-views", 0, 1409, -0.40),
    ],
)
def test_the_real_graphs_of_amounts_are_as_measured_upstream(real, name, gaps, columns, agreement):
    data = real(name)
    assert ((~data.is_labelled).sum(), data.features.shape[1]) == (gaps, columns)
    assert edge_homophily(data) == pytest.approx(agreement, abs=0.006)


def test_no_twitch_feature_marks_a_band_of_the_views(real):
    data = real("twitch-ptbr-views")
    holders = (column == 1 for column in data.features.toarray().T)
    assert min(np.ptp(data.labels[each]) for each in holders if each.sum() >= 10) > 2 * np.log(1.5)


def test_pcg_has_its_labels_and_published_splits(real):
    data = real("pcg")
    assert data.labels.shape == (3233, 15) and round(float(data.labels.sum(1).mean()), 2) == 1.93
    assert [list(map(len, split)) for split in data.splits] == [[1939, 647, 647]] * 3
