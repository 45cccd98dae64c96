"""Measures whether a graph can be trusted as a benchmark. It never looks at a dataset's name."""

from collections import defaultdict
from statistics import fmean, median

import numpy as np
from scipy import sparse
from scipy.stats import entropy

from harness.data.dataset import Dataset
from harness.data.leaks import follows_order, revealing_feature
from harness.targets.base import UNLABELLED
from harness.targets.classes import LARGE_MAJORITY

# Leaves of one hub share a neighbourhood by nature, so few neighbours prove nothing.
FEWEST_SHARED_NEIGHBOURS = 3
SERIOUS_DUPLICATE_SHARE = 0.1
SHORT_SPLIT_SHARE = 0.9


def edge_homophily(dataset: Dataset) -> float | None:
    """How well the labels at an edge's ends agree. For classes, it is the share that are equal."""
    first, second = _labelled_edges(dataset)
    labels = dataset.labels
    return dataset.target.agreement(labels[first], labels[second]) if len(first) else None


def local_homophily(dataset: Dataset) -> np.ndarray:
    """The share of each node's labelled neighbours that are in its stratum. NaN if it has none."""
    nodes, neighbours = dataset.undirected.nonzero()
    own, theirs = dataset.strata[nodes], dataset.strata[neighbours]
    labelled, alike = (
        np.bincount(nodes[counted], minlength=dataset.num_nodes)
        for counted in (theirs != UNLABELLED, (theirs != UNLABELLED) & (own == theirs))
    )
    return (alike / np.where(labelled, labelled, np.nan)).astype(np.float32)


def adjusted_homophily(dataset: Dataset) -> float | None:
    """Edge homophily corrected for chance (Platonov et al. 2023)."""
    joint = _label_pairs(dataset)
    if joint is None or (chance := (joint.sum(axis=0) ** 2).sum()) >= 1:
        return None
    return float((joint.trace() - chance) / (1 - chance))


def label_informativeness(dataset: Dataset) -> float | None:
    """The share of a label's entropy that a neighbour's label removes (Platonov et al. 2023)."""
    joint = _label_pairs(dataset)
    if joint is None or (single := entropy(joint.sum(axis=0))) == 0:
        return None
    return float(2 - entropy(joint.ravel()) / single)


def duplicate_share(dataset: Dataset, by: str) -> float:
    """The mean share of test nodes that have a training twin.

    A twin has the same label and either the same outgoing `neighbours` or the same `features`.
    """
    rows, fewest = (
        (dataset.links, FEWEST_SHARED_NEIGHBOURS) if by == "neighbours" else (dataset.features, 1)
    )
    group = _equal_rows(rows, dataset.strata, fewest)
    return fmean(np.isin(group[test], group[train]).mean() for train, _, test in dataset.splits)


def short_splits(dataset: Dataset) -> dict[int, int]:
    """The splits that hold clearly fewer nodes than the usual one, with their sizes."""
    sizes = split_sizes(dataset)
    return {k: size for k, size in enumerate(sizes) if size < SHORT_SPLIT_SHARE * median(sizes)}


def split_sizes(dataset: Dataset) -> list[int]:
    return [sum(map(len, split)) for split in dataset.splits]


def serious_findings(dataset: Dataset) -> list[str]:
    """Faults that change how a score should be read. The tables print them as footnotes."""
    findings = []
    if (share := duplicate_share(dataset, "neighbours")) >= SERIOUS_DUPLICATE_SHARE:
        findings.append(
            f"{share:.0%} of test nodes duplicate a training node (same neighbours and label)"
        )
    if short := short_splits(dataset):
        findings.append(
            f"short splits: {' and '.join(map(str, short))} (counted from 0) hold "
            f"{' and '.join(map(str, short.values()))} nodes, against the usual "
            f"{median(split_sizes(dataset)):.0f}"
        )
    if columns := dataset.revealing_columns:
        findings += [f"{column!r} gives the label away by itself" for column in columns]
    elif (feature := revealing_feature(dataset)) is not None:
        name = f" ({dataset.described[feature].column})" if dataset.described else ""
        findings.append(f"feature {feature} (counted from 0){name} gives a class away by itself")
    if follows_order(dataset.links, np.arange(dataset.num_nodes)):
        findings.append(
            "its edges' direction gives away the order of the rows, as when an undirected edge is "
            "stored once"
        )
    if dataset.metric == "accuracy" and (share := majority_share(dataset)) >= LARGE_MAJORITY:
        findings.append(
            f"the largest class alone would score {100 * share:.2f}, so balanced accuracy, macro "
            "F1 or average precision says more"
        )
    parts = [dataset.labels[nodes] for split in dataset.splits for nodes in split[1:]]
    return [*findings, *filter(None, [dataset.target.left_out(parts)])]


def majority_share(dataset: Dataset) -> float:
    sizes = np.bincount(dataset.labels[dataset.is_labelled])
    return sizes.max() / sizes.sum()


def _labelled_edges(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    first, second = dataset.undirected.nonzero()
    known = dataset.is_labelled[first] & dataset.is_labelled[second]
    return first[known], second[known]


def _label_pairs(dataset: Dataset) -> np.ndarray | None:
    """The joint distribution of the strata at the two ends of an edge between labelled nodes."""
    first, second = (dataset.strata[ends] for ends in _labelled_edges(dataset))
    strata = dataset.strata.max() + 1
    counts = np.bincount(first * strata + second, minlength=strata**2)
    return counts.reshape(strata, strata) / len(first) if len(first) else None


def _equal_rows(matrix: sparse.csr_array, labels: np.ndarray, fewest: int) -> np.ndarray:
    """Number the groups of equal rows.

    A row with under `fewest` non-zeros is alone in its group.
    """
    matrix = matrix.sorted_indices()
    groups: defaultdict[object, int] = defaultdict(lambda: len(groups))
    numbers = []
    for node, label in enumerate(labels.tolist()):
        row = slice(matrix.indptr[node], matrix.indptr[node + 1])
        content = (label, matrix.indices[row].tobytes(), matrix.data[row].tobytes())
        numbers.append(groups[content if row.stop - row.start >= fewest else node])
    return np.array(numbers)
