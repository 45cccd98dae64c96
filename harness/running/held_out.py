"""Scores a selected fit on the test nodes. Nothing else in a run is given their labels."""

import numpy as np

from harness.data.dataset import Dataset, Split
from harness.results.records import Fit

BLOCKS = 20


def score_on_test(fit: Fit, predictions: np.ndarray, dataset: Dataset, splits: int) -> None:
    """`splits` is how many of the dataset's the cell uses."""
    (train, _, test), labels = dataset.splits[fit.split], dataset.labels
    fit.test = dataset.scorer.merit(predictions[test], labels[test])
    fit.train_loss = dataset.target.mean_loss(predictions[train], labels[train])
    fit.test_loss = dataset.target.mean_loss(predictions[test], labels[test])
    if needs_blocks(dataset, splits):
        fit.test_without_block = merits_without_blocks(predictions, dataset, fit.split)


def constant_score(dataset: Dataset, split: Split) -> float:
    """The test score of one prediction for all nodes, made from the training labels."""
    guess = dataset.target.constant(dataset.labels[split.train], dataset.metric)
    return dataset.scorer.measure(np.tile(guess, (len(split.test), 1)), dataset.labels[split.test])


def needs_blocks(dataset: Dataset, splits: int) -> bool:
    """Where the test nodes hardly change from fit to fit, only blocks of them show their luck."""
    train, _, test = dataset.splits[0]
    return splits < 3 or len(test) > len(train) or np.array_equal(test, dataset.splits[1].test)


def merits_without_blocks(predictions: np.ndarray, dataset: Dataset, split: int) -> list[float]:
    """For a jackknife. It is empty if the metric is undefined without one of the blocks."""
    test, labels, metric = dataset.splits[split].test, dataset.labels, dataset.scorer
    # Each stratum is dealt out evenly, and a node has the same block in every split.
    shuffled = np.random.RandomState(0).permutation(len(labels))
    dealt = shuffled[np.argsort(dataset.strata[shuffled], kind="stable")]
    block_of = np.argsort(dealt) % BLOCKS
    rests = [test[block_of[test] != block] for block in range(BLOCKS)]
    if any(not len(rest) or dataset.target.why_undefined(metric, labels[rest]) for rest in rests):
        return []
    return [float(f"{metric.merit(predictions[rest], labels[rest]):.7g}") for rest in rests]
