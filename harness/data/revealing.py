"""Finds the columns that give the label away, each by itself.

A node is predicted from the other nodes that are nearest in the column. A quick screen on a few
hundred nodes picks the suspects, and those are scored by the table's own metric.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

if TYPE_CHECKING:
    from harness.data.dataset import Dataset

FEWEST_NODES, FEWEST_VALUES = 30, 4
# How many nodes are drawn from all, and from each stratum, so that a rare class is seen too.
SCREENED, SCORED = (300, 10), (20_000, 100)
ENTRIES_AT_ONCE = 2**22
# Neighbours in a column's order differ in their labels about as much as any two nodes do, which
# counts as 1. In a column that gives the label away it is near 0.
SUSPECT_BELOW, MOST_SUSPECTS = 0.6, 100
NEARBY_VALUES = 2  # on each side
GAP = -1e100  # below any feature


def revealing_columns(dataset: Dataset) -> list[str]:
    if not dataset.described or dataset.is_labelled.sum() < FEWEST_NODES:
        return []
    names, to_values = _one_value_a_column(dataset)
    nodes = _sample(dataset, *SCREENED)
    roughness, label_columns = _screen(dataset.features[nodes] @ to_values, dataset.labels[nodes])
    suspects = [k for k in roughness.argsort()[:MOST_SUSPECTS] if roughness[k] < SUSPECT_BELOW]
    if not suspects:
        return []
    nodes = _sample(dataset, *SCORED)
    values, labels = (
        (dataset.features[nodes] @ to_values[:, suspects]).tocsc(),
        dataset.labels[nodes],
    )
    found = []
    for place, column in enumerate(suspects):
        own = labels if labels.ndim == 1 else labels[:, [label_columns[column]]]
        if _gives_away(dataset, values[:, [place]].toarray().ravel(), own):
            found.append(column)
    return [names[column] for column in sorted(found)]


def _one_value_a_column(dataset: Dataset) -> tuple[list[str], sparse.csc_array]:
    """Return the user's columns, and the matrix that turns features into one number for each."""
    places: dict[str, int] = {}
    columns = [places.setdefault(each.column, len(places)) for each in dataset.described]
    factors = [
        {"number": 1.0, "gap": GAP, "category": row + 1.0}[feature.kind]
        for row, feature in enumerate(dataset.described)
    ]
    return list(places), sparse.csc_array((factors, (range(len(columns)), columns)))


def _sample(dataset: Dataset, of_all: int, of_each: int) -> np.ndarray:
    """Return labelled nodes in random order, so that no tie is ordered by its labels."""
    random = np.random.RandomState(0)
    nodes = random.permutation(np.flatnonzero(dataset.is_labelled))
    strata = dataset.strata[nodes]
    place_in_stratum = rankdata(strata, "ordinal") - rankdata(strata, "min")
    is_drawn = (np.arange(len(nodes)) < of_all) | (place_in_stratum < of_each)
    return random.permutation(nodes[is_drawn])


def _screen(values: sparse.csr_array, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's roughness, for the label column that it tells most about, and that."""
    ranks = rankdata(labels.reshape(len(labels), -1), axis=0).astype(np.float32)
    by_chance, values = 2 * ranks.var(axis=0), values.tocsc()
    roughness, label_columns = np.ones(values.shape[1]), np.zeros(values.shape[1], int)
    filled = np.flatnonzero(np.diff(values.indptr) >= FEWEST_VALUES)
    step = max(ENTRIES_AT_ONCE // ranks.size, 1)
    for start in range(0, len(filled), step):
        columns = filled[start : start + step]
        order = values[:, columns].toarray().T.argsort(axis=1, kind="stable")
        jumps = np.square(np.diff(ranks[order], axis=1)).mean(axis=1)
        ratios = np.divide(jumps, by_chance, out=np.ones_like(jumps), where=by_chance > 0)
        roughness[columns], label_columns[columns] = ratios.min(axis=1), ratios.argmin(axis=1)
    return roughness, label_columns


def _gives_away(dataset: Dataset, values: np.ndarray, labels: np.ndarray) -> bool:
    target, metric = dataset.target, dataset.scorer
    labels = target.without_tails(labels)
    truth = target.perfect(labels)
    constant = np.tile(target.constant(labels, metric.name), (len(labels), 1))
    worst, found, best = (metric.merit(x, labels) for x in (constant, _guess(values, truth), truth))
    return found - worst >= metric.revealing_share * (best - worst) > 0


def _guess(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Average the other nodes of equal value. All the nearby values together count as one node."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    sums = sparse.csr_array((np.ones(len(group)), (group, range(len(group))))) @ truth
    offsets = [k for k in range(-NEARBY_VALUES, NEARBY_VALUES + 1) if 0 < abs(k) < len(sizes)]
    if not offsets:
        return sums[group] / len(group)
    nearby = sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(len(sizes),) * 2)
    around = nearby @ (sums / sizes[:, None]) / nearby.sum(axis=1)[:, None]
    return (sums[group] - truth + around[group]) / sizes[group, None]
