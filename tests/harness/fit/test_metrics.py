from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

from harness.data.load import load_dataset
from harness.fit.metrics import score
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
    assert score(metric, logits, labels) == pytest.approx(expected)


def test_the_metric_drives_stopping_and_the_table(run, cli):
    assert "Test macro F1" in run("--metric", "macro-f1", "--models", "gcn", "--splits", 1).out
    path = cli("predict", "out", "--model", "gcn", "--dataset", "synthetic-mixed").out.strip()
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
