"""Gives a dataset the metric and the splits that a protocol asks for."""

from dataclasses import replace

import numpy as np

from harness.data.dataset import SPLITS, UNLABELLED, Dataset, Split
from harness.errors import InputError
from harness.protocol import PER_CLASS, RATIOS, Metric, Protocol

USUAL_SCHEME = "48/32/20"
# Validation nodes of each class for each training node, as in Shchur et al. 2018: 30 for 20.
VALIDATION_SHARE = 1.5
RANKING_METRICS = ("roc_auc", "average_precision")


def under_protocol(dataset: Dataset, protocol: Protocol, metric: Metric | None = None) -> Dataset:
    if (metric := metric or protocol.metric or dataset.metric) != dataset.metric:
        dataset = replace(dataset, metric=metric)
    if (scheme := protocol.split_scheme) != "own":
        _require_enough(dataset, scheme)
        dataset = replace(
            dataset, splits=generate_splits(dataset.labels, scheme), split_scheme=scheme
        )
    for number, split in enumerate(dataset.splits):
        for part, nodes in (("validation", split.val), ("test", split.test)):
            where = f"the {part} nodes of split {number} of {dataset.name}"
            if not len(nodes):
                raise InputError(f"{where} are none; choose a --split-scheme that leaves some")
            if metric in RANKING_METRICS and len(np.unique(dataset.labels[nodes])) < 2:
                raise InputError(
                    f"{where} are all of one class, so {metric} is undefined; choose another "
                    "--metric or --split-scheme"
                )
    return dataset


def generate_splits(labels: np.ndarray, scheme: str = USUAL_SCHEME) -> list[Split]:
    """Ten fixed splits of the labelled nodes, each class being divided by the scheme."""
    splits = []
    for seed in range(SPLITS):
        # The legacy generator, because NumPy promises that its stream never changes.
        shuffled = np.random.RandomState(seed).permutation(len(labels))
        in_order = labels[shuffled]
        classes = [shuffled[in_order == label] for label in np.unique(labels[labels != UNLABELLED])]
        parts = zip(*(np.split(each, _cuts(scheme, len(each))) for each in classes), strict=True)
        splits.append(Split(*(np.sort(np.concatenate(part)).astype(np.int64) for part in parts)))
    return splits


def _cuts(scheme: str, members: int) -> list[int]:
    if per_class := PER_CLASS.fullmatch(scheme):
        return [train := int(per_class[1]), train + round(VALIDATION_SHARE * train)]
    train, val, _ = map(int, RATIOS.findall(scheme)[0])
    train_end = max(1, round(train / 100 * members))
    return [train_end, max(train_end, round((train + val) / 100 * members))]


def _require_enough(dataset: Dataset, scheme: str) -> None:
    sizes = np.bincount(dataset.labels[dataset.labels != UNLABELLED])
    for name, size in zip(dataset.classes, sizes, strict=True):
        if PER_CLASS.fullmatch(scheme) and 0 < size <= (needed := _cuts(scheme, size)[1]):
            raise InputError(
                f"{scheme} needs over {needed} nodes of each class, and class {name!r} of "
                f"{dataset.name} has {size}; choose a smaller number, or shares such as 60/20/20"
            )
