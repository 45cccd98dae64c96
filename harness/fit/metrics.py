"""Scores, in percent. They equal scikit-learn's, whose input checks cost as much as an epoch."""

from collections.abc import Callable
from statistics import fmean

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from harness.protocol import Metric


def score(metric: Metric, logits: np.ndarray, labels: np.ndarray) -> float:
    if metric == "roc_auc":
        return _one_against_rest(_roc_auc, logits, labels)
    if metric == "average_precision":
        return _one_against_rest(_average_precision, logits, labels)
    predicted = logits.argmax(axis=1)
    if metric == "accuracy":
        return 100 * int((predicted == labels).sum()) / len(labels)
    right, true, called = (
        np.bincount(classes, minlength=logits.shape[1])
        for classes in (labels[predicted == labels], labels, predicted)
    )
    if metric == "balanced_accuracy":
        return 100 * fmean(right[true > 0] / true[true > 0])
    assert metric == "macro_f1"
    seen = true + called > 0
    return 200 * fmean(right[seen] / (true + called)[seen])


def _one_against_rest(
    measure: Callable[[np.ndarray, np.ndarray], float], logits: np.ndarray, labels: np.ndarray
) -> float:
    """Of two classes the second is the positive one. More are averaged, less any that is absent."""
    logits = logits.astype(np.float64)
    if logits.shape[1] == 2:
        return measure(logits[:, 1] - logits[:, 0], labels == 1)
    probabilities = softmax(logits, axis=1)
    return fmean(measure(probabilities[:, each], labels == each) for each in np.unique(labels))


def _roc_auc(evidence: np.ndarray, positive: np.ndarray) -> float:
    positives, negatives = int(positive.sum()), int((~positive).sum())
    wins = float(rankdata(evidence)[positive].sum()) - positives * (positives + 1) / 2
    return 100 * wins / (positives * negatives)


def _average_precision(evidence: np.ndarray, positive: np.ndarray) -> float:
    """The mean, over positive nodes, of the precision among those with at least their evidence."""
    called = rankdata(-evidence, method="max")[positive]
    return 100 * float((rankdata(-evidence[positive], method="max") / called).mean())
