"""Scores, in percent."""

import numpy as np
from scipy.stats import rankdata

from harness.data.dataset import Metric


def score(metric: Metric, logits: np.ndarray, labels: np.ndarray) -> float:
    if metric == "accuracy":
        return 100 * int((logits.argmax(axis=1) == labels).sum()) / len(labels)
    # The Mann-Whitney form. scikit-learn's input checks would cost as much as a small epoch.
    ranks = rankdata(logits[:, 1].astype(np.float64) - logits[:, 0])
    positives, negatives = int((labels == 1).sum()), int((labels == 0).sum())
    wins = float(ranks[labels == 1].sum()) - positives * (positives + 1) / 2
    return 100 * wins / (positives * negatives)
