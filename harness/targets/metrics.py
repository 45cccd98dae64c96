"""What a metric is, and the measures of yes-or-no labels that several targets share.

They equal scikit-learn's, whose input checks cost as much as an epoch.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

# These score the label that is named, where the others score how the nodes are ranked.
SCORES_OF_LABELS = ("accuracy", "balanced_accuracy", "macro_f1")


def binomial_error(score: float, nodes: int) -> float:
    return math.sqrt(max(score * (100 - score), 0) / nodes)


def relative_error(score: float, nodes: int) -> float:
    """Return the standard error of a mean of values that vary about as much as they are large."""
    return abs(score) / math.sqrt(nodes)


@dataclass(frozen=True)
class Metric:
    """Searches and records go by *merit*: the score, negated if a lower one is better."""

    name: str
    title: str
    measure: Callable[[np.ndarray, np.ndarray], float]  # of predictions and labels
    standard_error: Callable[[float, int], float] = binomial_error  # of a merit on so many nodes
    lower_is_better: bool = False
    in_percent: bool = True
    code: str = ""  # the source of a user's own
    # A column gives the label away if it goes this far from a constant guess to a perfect one.
    revealing_share: float = 0.92

    def merit(self, predictions: np.ndarray, labels: np.ndarray) -> float:
        score = self.measure(predictions, labels)
        return -score if self.lower_is_better else score

    @property
    def identity(self) -> str:
        if not self.code:
            return self.name
        return f"{self.title}@{hashlib.sha256(self.code.encode()).hexdigest()[:12]}"


def by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


def roc_auc(evidence: np.ndarray, positive: np.ndarray) -> float:
    positives, negatives = int(positive.sum()), int((~positive).sum())
    wins = float(rankdata(evidence)[positive].sum()) - positives * (positives + 1) / 2
    return 100 * wins / (positives * negatives)


def average_precision(evidence: np.ndarray, positive: np.ndarray) -> float:
    """The mean, over positive nodes, of the precision among those with at least their evidence."""
    called = rankdata(-evidence, method="max")[positive]
    return 100 * float((rankdata(-evidence[positive], method="max") / called).mean())


def best_threshold(chances: np.ndarray, positive: np.ndarray) -> float:
    """The one with the best mean F1 of yes and no. At a half, a rare yes would never be said."""
    values, places = np.unique(chances, return_inverse=True)
    if len(values) < 2 or positive.all() or not positive.any():
        return 0.5
    yes, no = positive.sum(), (~positive).sum()
    missed, rejected = (np.bincount(places, each).cumsum()[:-1] for each in (positive, ~positive))
    wrong = missed + no - rejected
    f1 = (yes - missed) / (2 * (yes - missed) + wrong) + rejected / (2 * rejected + wrong)
    return float(values[f1.argmax() : f1.argmax() + 2].mean())
