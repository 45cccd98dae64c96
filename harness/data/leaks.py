"""Finds what gives the labels away: one column alone, or the direction of the stored edges."""

import numpy as np
import pandas as pd

from harness.data.dataset import UNLABELLED, Dataset

# A smaller class could stand apart on one of many features by chance.
FEWEST_TO_STAND_APART = 15
ENTRIES_AT_ONCE = 2**22
# A column that predicts each class this well on average, on nodes that it was not fitted on.
REVEALING_RECALL = 0.93
MOST_COLUMNS, MOST_NODES, BINS = 1000, 20_000, 64
FEWEST_EDGES, ONE_WAY_SHARE = 100, 0.99


def revealing_column(dataset: Dataset) -> str | None:
    """The first of a user's columns whose value predicts the labels, though there be a few gaps."""
    positions: dict[str, list[int]] = {}
    for position, feature in enumerate(dataset.described):
        positions.setdefault(feature.column, []).append(position)
    labelled = np.flatnonzero(dataset.labels != UNLABELLED)
    if len(positions) > MOST_COLUMNS or len(labelled) < 2 * FEWEST_TO_STAND_APART:
        return None
    nodes = np.random.RandomState(0).permutation(labelled)[:MOST_NODES]
    labels, features = dataset.labels[nodes], dataset.features[nodes].tocsc()
    for name, columns in positions.items():
        if dataset.described[columns[0]].kind == "category":
            groups = features[:, columns] @ np.arange(len(columns))
        else:
            groups = features[:, [columns[0]]].toarray().ravel()
            if len(np.unique(groups)) > max(BINS, dataset.num_classes + 1):
                groups = pd.qcut(groups, BINS, labels=False, duplicates="drop")
        if _held_out_recall(groups, labels) >= REVEALING_RECALL:
            return name
    return None


def _held_out_recall(groups: np.ndarray, labels: np.ndarray) -> float:
    """Each node is called the commonest class among the other nodes of its group."""
    group = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group.max() + 1, labels.max() + 1), np.int32)
    np.add.at(counts, (group, labels), 1)
    own = counts[group, labels]
    largest, second = (
        np.sort(counts, axis=1)[group, :-3:-1].T if counts.shape[1] > 1 else (own, own)
    )
    rivals = np.where(own == largest, second, largest)
    return float(pd.Series(own - 1 > rivals).groupby(labels).mean().mean())


def direction_follows_rows(dataset: Dataset) -> bool:
    """Then a node's share of outgoing edges tells its place in the file."""
    sources, targets = dataset.links.nonzero()
    forward = float((sources < targets).mean()) if len(sources) >= FEWEST_EDGES else 0.5
    return max(forward, 1 - forward) >= ONE_WAY_SHARE


def revealing_feature(dataset: Dataset) -> int | None:
    """The first feature on which the values of some class overlap with those of no other."""
    members = [np.flatnonzero(dataset.labels == label) for label in range(dataset.num_classes)]
    sizes = np.array([len(nodes) for nodes in members if len(nodes)])
    large = np.minimum(sizes, sizes.sum() - sizes) >= FEWEST_TO_STAND_APART
    by_class = [dataset.features[nodes].tocsc() for nodes in members if len(nodes)]
    step = max(1, ENTRIES_AT_ONCE // len(sizes))
    for start in range(0, dataset.features.shape[1], step):
        parts = [rows[:, start : start + step] for rows in by_class]
        low = np.stack([part.min(axis=0).toarray().ravel() for part in parts])
        high = np.stack([part.max(axis=0).toarray().ravel() for part in parts])
        order = low.argsort(axis=0)
        low, high = (np.take_along_axis(bound, order, axis=0) for bound in (low, high))
        gaps = np.maximum.accumulate(high)[:-1] < low[1:]
        gaps = np.pad(gaps, [(1, 1), (0, 0)], constant_values=True)
        if (apart := (gaps[:-1] & gaps[1:] & large[order]).any(axis=0)).any():
            return start + int(apart.argmax())
    return None
