from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

from harness.data.load import load_dataset
from harness.targets import TARGETS
from harness.targets.metrics import best_threshold
from tests.helpers import TINY, assert_one_line_error, scores


def of_labels(measure):
    return lambda labels, probabilities: measure(labels, probabilities.argmax(1))


def of_ranks(measure):
    return lambda labels, p: measure(labels, p[:, 1] if p.shape[1] == 2 else p)


SCIKIT_LEARN = {
    "accuracy": of_labels(metrics.accuracy_score),
    "balanced_accuracy": of_labels(metrics.balanced_accuracy_score),
    "macro_f1": of_labels(partial(metrics.f1_score, average="macro")),
    "roc_auc": of_ranks(partial(metrics.roc_auc_score, multi_class="ovr")),
    "average_precision": of_ranks(metrics.average_precision_score),
}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("metric", SCIKIT_LEARN)
def test_a_metric_equals_scikit_learns_with_ties_and_rare_classes(metric, classes):
    random = np.random.default_rng(0)
    logits = random.normal(size=(12, classes))[random.integers(0, 12, 300)]
    labels = np.minimum(random.geometric(0.7, 300), classes) - 1
    expected = 100 * SCIKIT_LEARN[metric](labels, softmax(logits, axis=1))
    kind = TARGETS["classification"]
    assert kind.metrics[metric].measure(kind.link(logits), labels) == pytest.approx(expected)


def test_the_metrics_of_amounts_equal_scikit_learns():
    labels, predictions = np.random.default_rng(0).lognormal(size=(2, 50, 1))
    ours = {name: x.merit(predictions, labels) for name, x in TARGETS["regression"].metrics.items()}
    assert ours == pytest.approx(
        {
            "r2": 100 * metrics.r2_score(labels, predictions),
            "mae": -metrics.mean_absolute_error(labels, predictions),
            "rmse": -metrics.root_mean_squared_error(labels, predictions),
        }
    )


def test_the_metrics_of_several_labels_equal_scikit_learns_on_those_that_occur():
    random = np.random.default_rng(0)
    labels, chances = (
        1.0 * (random.random((80, 4)) < [0.5, 0.1, 0.3, 0]),
        random.random((80, 4)).round(1),
    )
    ours = {
        name: x.merit(chances, labels) / 100 for name, x in TARGETS["multi-label"].metrics.items()
    }
    labels, chances = labels[:, :3], chances[:, :3]
    assert ours == pytest.approx(
        {
            "average_precision": metrics.average_precision_score(labels, chances),
            "roc_auc": metrics.roc_auc_score(labels, chances),
            "macro_f1": metrics.f1_score(labels, chances > 0.5, average="macro"),
        }
    )


def test_no_threshold_has_a_better_macro_f1_than_the_chosen_one():
    random = np.random.default_rng(0)
    positive = random.random(200) < 0.1
    chances = (0.2 * random.random(200) + 0.1 * positive).round(2)

    def f1(threshold):
        return metrics.f1_score(positive, chances > threshold, average="macro")

    assert f1(best_threshold(chances, positive)) == pytest.approx(max(map(f1, set(chances))))


def test_the_metric_drives_stopping_and_the_table(run, cli):
    assert "Test macro F1" in run("--metric", "macro-f1", "--models", "gcn", "--splits", 1).out
    path = cli("predict", "out", "--model", "gcn", "--split", 0).out.strip()
    data, predicted = load_dataset("synthetic-mixed"), pd.read_csv(path).filter(like="p_")
    for part in ("val", "test"):
        nodes = getattr(data.splits[0], part)
        expected = SCIKIT_LEARN["macro_f1"](data.labels[nodes], predicted.to_numpy()[nodes])
        assert scores()[part][0] == pytest.approx(100 * expected)


def test_a_suite_names_a_metric_for_one_dataset_and_a_folder_keeps_to_it(run):
    Path("own.toml").write_text(f"metric_on.synthetic-mixed = 'roc-auc'\n{TINY.read_text()}")
    run("--suite", "own.toml", "--datasets", "synthetic-mixed,synthetic-homophilous", "--trials", 1)
    assert scores().groupby("dataset").metric.first().tolist() == ["accuracy", "roc_auc"]
    assert_one_line_error(run(), "roc_auc on synthetic-mixed, not accuracy")
    assert_one_line_error(run("--metric", "f2"), "'f2'", "macro-f1")
