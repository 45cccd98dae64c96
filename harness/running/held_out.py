"""Scores a selected fit on the test nodes. Nothing else in a run is given their labels."""

import numpy as np

from harness.data.dataset import Dataset, Split
from harness.results.blocks import block_effects
from harness.results.records import Fit


def score_on_test(fit: Fit, predictions: np.ndarray, dataset: Dataset) -> None:
    (train, _, test), labels, target = dataset.splits[fit.split], dataset.labels, dataset.target
    tested = predictions[test], labels[test]
    fit.test = dataset.scorer.merit(*tested)
    fit.train_loss = target.mean_loss(predictions[train], labels[train])
    fit.test_loss = target.mean_loss(*tested)
    fit.block_effects = block_effects(*tested, dataset.blocks[test], target, dataset.scorer)


def constant_score(dataset: Dataset, split: Split) -> float:
    """Return the test score of one prediction for all nodes, made from the training labels."""
    guess = dataset.target.constant(dataset.labels[split.train], dataset.metric)
    return dataset.scorer.measure(np.tile(guess, (len(split.test), 1)), dataset.labels[split.test])
