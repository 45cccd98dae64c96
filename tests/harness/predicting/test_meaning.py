"""Predictions mean what they say: means, calibrated probabilities, and labels as evidence."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score

import harness
from harness.check.bench import awkward_graph
from harness.plugins.find import find_model
from harness.targets import TARGETS
from tests.own_graphs import QUICK, both_ways, noise, save, score

pytestmark = pytest.mark.usefixtures("cli")
N = 4000
SHAPES = {
    "log-normal": lambda random: random.lognormal(-0.5, 1, N),
    "gamma": lambda random: random.gamma(0.3, 1 / 0.3, N),
    "mostly zero": lambda random: 10 * random.exponential(1, N) * (random.random(N) < 0.1),
    "losses": lambda random: -random.lognormal(-0.5, 1, N),
}


def skewed(shape):
    random = np.random.default_rng(0)
    x = pd.DataFrame(noise(random, N, 3))
    scale = np.exp(4 + 0.9 * x.f0 + 0.4 * x.f1)
    return x, scale * SHAPES[shape](random)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_skewed_amount_is_predicted_by_its_mean(shape):
    x, amounts = skewed(shape)
    score("column-trees", save("g", x.assign(label=amounts)), splits=3, out="out")
    found = harness.predict("out", split=0)
    train, others = found.part == "train", found.part != "train"
    rival = HistGradientBoostingRegressor(early_stopping=True, random_state=0)
    theirs = rival.fit(x[train], amounts[train]).predict(x[others])
    assert r2_score(amounts[others], found.label[others]) > r2_score(amounts[others], theirs) - 0.03
    assert found.label.mean() == pytest.approx(amounts[train].mean(), rel=0.1)


@pytest.mark.parametrize("model", ["column-trees", "mlp"])
def test_under_mae_it_is_predicted_by_its_median_and_stays_positive(model):
    x, amounts = skewed("gamma")
    score(model, save("g", x.assign(label=amounts)), metric="mae", out="out")
    found = harness.predict("out", split=0)
    assert 0.45 < (found.label > amounts).mean() < 0.55 and found.label.min() >= 0


@pytest.mark.parametrize("task", ["classification", "multi-label"])
def test_flat_probabilities_are_calibrated(task):
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(N, 3)) + [0, -2, -4]
    truth = softmax(logits, axis=1) if task == "classification" else expit(logits)
    labels = (truth > random.random((N, 3))).astype(float)
    if task == "classification":
        labels = (logits + random.gumbel(size=(N, 3))).argmax(axis=1)
    target = TARGETS[task](list("abc"))
    flat = target.link(logits / 20 + [0, 1, 2])
    assert np.abs(target.calibration(flat, labels, True)(flat) - truth).mean() < 0.01
    if task == "classification":
        assert (target.calibration(flat, labels, False)(flat).argmax(1) == flat.argmax(1)).all()


def test_one_threshold_on_the_probabilities_gives_the_labels():
    random = np.random.default_rng(0)
    x = noise(random, 1500, 2)
    truth = expit(2 * x["f0"] - 3)
    labels = np.where(random.random(1500) < truth, "fraud", "ok")
    score("mlp", save("g", x | {"label": labels}), splits=3, out="out")
    found = harness.predict("out", graph="g")
    top = found.p_fraud.nlargest(150)
    assert top.mean() == pytest.approx(truth[top.index].mean(), abs=0.06)
    assert found.p_fraud.sum() == pytest.approx(truth.sum(), rel=0.15)
    by_label = found.groupby("label").p_fraud
    assert by_label.min()["fraud"] > by_label.max()["ok"]


@pytest.fixture
def citations():
    """Without features. Each node cites three earlier ones, mostly of its own class."""
    random, labels = np.random.default_rng(0), np.random.default_rng(1).integers(3, size=900)
    pairs = [
        (
            node,
            random.choice(
                np.flatnonzero((labels[:node] == labels[node]) | (random.random() < 0.1))
            ),
        )
        for node in range(20, 900)
        for _ in range(3)
    ]
    nodes = pd.DataFrame({"id": range(900), "day": range(900), "label": labels})
    return nodes, pd.DataFrame(both_ways(*np.transpose(pairs)))


@pytest.mark.parametrize("model", ["label-trees", "label-propagation"])
def test_known_labels_predict_later_nodes_and_a_later_graph(citations, model):
    nodes, edges = citations
    save("old", nodes[:750], edges[edges.max(axis=1) < 750])
    assert score(model, "old", columns={"time": "day"}, out="out") > 85
    found = harness.predict("out", graph=save("new", nodes[["id"]], edges))
    assert (found.label.astype(int) == nodes.label)[750:].mean() > 0.85


def test_no_training_node_reads_its_own_label():
    def columns(labels):
        torch.manual_seed(0)
        model = find_model("label-trees")(awkward_graph())
        model.receive_labels(torch.arange(len(labels)), torch.tensor(labels))
        return model.columns.toarray()

    labels = np.arange(20) % 2
    for node in range(20):
        before, after = columns(labels), columns(labels ^ (np.arange(20) == node))
        np.testing.assert_array_equal(before[node], after[node])
    assert not np.array_equal(before, after, equal_nan=True)


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("spend", lambda old: np.nan * old, "only 0 of 100 new nodes"),
        ("spend", lambda old: 100 * old, "another unit"),
        ("spend", lambda old: old / 1000, "another unit"),
        ("city", lambda old: old + " (new)", "only 0 of 100 new nodes"),
    ],
)
def test_old_nodes_cannot_hide_a_changed_column(column, values, message):
    random = np.random.default_rng(0)
    nodes = pd.DataFrame({"spend": random.lognormal(3, 1, 600), "city": ["Rome", "Oslo"] * 300})
    nodes["label"] = random.integers(2, size=600)
    harness.run("column-trees", save("old", nodes[:500]), **QUICK, out="out")
    assert len(harness.predict("out", graph=save("new", nodes))) == 600
    nodes.loc[500:, column] = values(nodes[column][500:])
    with pytest.raises(harness.InputError, match=message):
        harness.predict("out", graph=save("new", nodes))
    assert len(harness.predict("out", graph="new", columns={"keep": [column]})) == 600


def test_a_correlation_is_a_metric():
    Path("mine.py").write_text(
        "from scipy.stats import spearmanr\n"
        "def rho(labels, predictions):\n    return spearmanr(labels, predictions).statistic\n"
    )
    x = noise(np.random.default_rng(0), 400, 2)
    assert (
        score(
            "column-trees",
            save("g", {"x": x["f0"], "label": x["f0"] + 0.4 * x["f1"]}),
            metric="mine.py:rho",
        )
        > 0.8
    )
