"""Generates splits, and makes sure that a metric can be had on them."""

from dataclasses import replace

import numpy as np

from harness.data.dataset import SPLITS, Dataset, Split
from harness.data.leaks import originals
from harness.errors import InputError, unknown
from harness.study.protocol import PER_CLASS, RATIOS, TEMPORAL
from harness.targets.base import CLASSIFICATION, UNLABELLED

USUAL_SCHEME = "48/32/20"
# Validation nodes of each class for each training node, as in Shchur et al. 2018: 30 for 20.
VALIDATION_SHARE = 1.5
# The shares of the labelled nodes that come before each split's validation nodes, and before the
# test nodes. Those are the same in every split, so that no split is tuned on another's future.
CUT_OFFS, TEST_FROM = (0.6, 0.55, 0.65, 0.5, 0.7), 0.8
FEWEST_TIMES = 3


def with_generated_splits(dataset: Dataset, scheme: str, count: int = SPLITS) -> Dataset:
    if scheme == TEMPORAL:
        return replace(dataset, splits=temporal_splits(dataset), split_scheme=scheme)
    _require_enough(dataset, scheme)
    # A built-in graph's splits stay as they were published here, and `audit` names its duplicates.
    original = originals(dataset) if dataset.described else np.arange(dataset.num_nodes)
    is_a_copy = original != np.arange(dataset.num_nodes)
    splits = generate_splits(np.where(is_a_copy, UNLABELLED, dataset.strata), scheme, count)
    if is_a_copy.any():
        splits = [Split(*(np.flatnonzero(np.isin(original, x)) for x in each)) for each in splits]
        note = f"{is_a_copy.sum()} nodes repeat another's record, and stay in its part of a split"
        dataset = replace(
            dataset, reading_notes=list(dict.fromkeys([*dataset.reading_notes, note]))
        )
    return replace(dataset, splits=splits, split_scheme=scheme)


def require_scorable(dataset: Dataset) -> None:
    for number, split in enumerate(dataset.splits):
        for part, nodes in (("validation", split.val), ("test", split.test)):
            where = f"the {part} nodes of split {number} of {dataset.name}"
            if not len(nodes):
                raise InputError(f"{where} are none; choose a --split-scheme that leaves some")
            if reason := dataset.target.why_undefined(dataset.scorer, dataset.labels[nodes]):
                raise InputError(
                    f"{where} {reason}, so {dataset.metric} is undefined; choose another --metric "
                    "or --split-scheme"
                )


def temporal_splits(dataset: Dataset) -> list[Split]:
    """Split by time. Nodes of one time stay together, so coarse times can give fewer splits."""
    if dataset.times is None:
        raise InputError(
            f"temporal splits need the time of each node of {dataset.name}; name its column with "
            "--time-column"
        )
    nodes = np.flatnonzero(dataset.is_labelled)
    times = dataset.times[nodes]
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < FEWEST_TIMES:
        raise InputError(
            f"the labelled nodes of {dataset.name} have fewer than three times, and training, "
            "validation and the test each need their own; give finer times, or your own splits"
        )
    share_before = (counts.cumsum() - counts) / len(times)

    def nearest(share: float, first: int, end: int) -> int:
        return first + int(np.abs(share_before[first:end] - share).argmin())

    test_from = nearest(TEST_FROM, 2, len(moments))
    is_test, splits = times >= moments[test_from], []
    for val_from in dict.fromkeys(nearest(share, 1, test_from) for share in CUT_OFFS):
        is_train = times < moments[val_from]
        splits.append(Split(nodes[is_train], nodes[~is_train & ~is_test], nodes[is_test]))
    return splits


def with_positive_class(dataset: Dataset, named: str | None) -> Dataset:
    """Average precision scores the second of two classes, so the positive one is put there.

    Unless it is named, that is the rarer one in a user's graph.
    """
    classes = dataset.target.names if dataset.task == CLASSIFICATION else []
    if named is not None and not classes:
        raise InputError(
            f"the task of {dataset.name} is {dataset.task}; leave out --positive-class"
        )
    if named is not None and named not in classes:
        raise unknown("class", named, classes, f" in {dataset.name}, for --positive-class")
    if named is not None and len(classes) != 2:
        raise InputError(
            f"{dataset.name} has {len(classes)} classes, whose scores are averaged; leave out "
            "--positive-class"
        )
    if len(classes) != 2 or dataset.metric != "average_precision":
        return dataset
    sizes = np.bincount(dataset.labels[dataset.splits[0].train], minlength=2)
    if named is None:
        named = classes[0] if sizes[0] < sizes[1] and dataset.described else classes[1]
    if named == classes[0]:
        labels = np.where(dataset.labels == UNLABELLED, UNLABELLED, 1 - dataset.labels)
        dataset = replace(dataset, labels=labels, label_names=classes[::-1])
    return replace(dataset, positive_class=named)


def generate_splits(
    strata: np.ndarray, scheme: str = USUAL_SCHEME, count: int = SPLITS
) -> list[Split]:
    """Return fixed splits of the labelled nodes, each stratum being divided by the scheme."""
    splits, present = [], np.unique(strata[strata != UNLABELLED])
    for seed in range(count):
        # The legacy generator, because NumPy promises that its stream never changes.
        shuffled = np.random.RandomState(seed).permutation(len(strata))
        in_order = strata[shuffled]
        classes = [shuffled[in_order == label] for label in present]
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
    sizes = np.bincount(dataset.strata[dataset.is_labelled])
    for name, size in zip(dataset.target.strata_names, sizes, strict=False):
        if PER_CLASS.fullmatch(scheme) and 0 < size <= (needed := _cuts(scheme, size)[1]):
            raise InputError(
                f"{scheme} needs over {needed} nodes of each {dataset.target.stratum}, and "
                f"{name!r} of {dataset.name} has {size}; choose a smaller number, or shares such "
                "as 60/20/20"
            )
