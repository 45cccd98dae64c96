"""Scores a selected fit on the test nodes. Nothing else in a run is given their labels."""

import numpy as np

from harness.data.dataset import Dataset
from harness.fit.metrics import score
from harness.results.records import Fit

BLOCKS = 20


def score_on_test(fit: Fit, probabilities: np.ndarray, dataset: Dataset, splits: int) -> None:
    """`splits` is how many of the dataset's the cell uses."""
    (train, _, test), labels = dataset.splits[fit.split], dataset.labels
    logits = np.log(probabilities.clip(min=np.finfo(np.float32).tiny))
    fit.test = score(dataset.metric, logits[test], labels[test])
    fit.train_loss = -float(logits[train, labels[train]].mean())
    fit.test_loss = -float(logits[test, labels[test]].mean())
    if needs_blocks(dataset, splits):
        fit.test_without_block = scores_without_blocks(logits, dataset, fit.split)


def majority_score(dataset: Dataset, train: np.ndarray, nodes: np.ndarray) -> float:
    """The score on `nodes` of calling every node the commonest class in `train`."""
    shares = np.bincount(dataset.labels[train], minlength=dataset.num_classes) / len(train)
    return score(dataset.metric, np.tile(shares, (len(nodes), 1)), dataset.labels[nodes])


def needs_blocks(dataset: Dataset, splits: int) -> bool:
    """Where the test nodes hardly change from fit to fit, only blocks of them show their luck."""
    train, _, test = dataset.splits[0]
    return splits < 3 or len(test) > len(train) or np.array_equal(test, dataset.splits[1].test)


def scores_without_blocks(predicted: np.ndarray, dataset: Dataset, split: int) -> list[float]:
    """For a jackknife. It is empty if a class's test nodes all lie in one block."""
    test, labels = dataset.splits[split].test, dataset.labels
    # Each class is dealt out evenly, and a node has the same block in every split.
    shuffled = np.random.RandomState(0).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    block_of = np.argsort(dealt) % BLOCKS
    rests = [test[block_of[test] != block] for block in range(BLOCKS)]
    classes = len(np.unique(labels[test]))
    if any(len(np.unique(labels[rest])) < classes for rest in rests):
        return []
    return [round(score(dataset.metric, predicted[rest], labels[rest]), 4) for rest in rests]
