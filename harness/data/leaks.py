"""Finds what gives labels away: duplicate records, the edges, or a class that stands apart."""

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import Dataset

# A smaller class could stand apart on one of many features by chance.
FEWEST_TO_STAND_APART = 15
ENTRIES_AT_ONCE, ROWS_AT_ONCE = 2**22, 2**12
LARGE_PRIME = 2**32 - 5
FEWEST_EDGES, ONE_WAY_SHARE = 100, 0.99
# A record is a duplicate if chance would give it fewer twins than this, and few nodes have it.
CHANCE_TWINS, LARGEST_GROUP_SHARE = 0.01, 0.05


def originals(dataset: Dataset) -> np.ndarray:
    """Return each node's first duplicate in record and label, unless they are alike by nature.

    Where features are few, as a mine's count of neighbours is, equal rows are no duplicates.
    """
    labelled, original = np.flatnonzero(dataset.is_labelled), np.arange(dataset.num_nodes)
    labels, random = dataset.labels[labelled].reshape(len(labelled), -1), np.random.RandomState(0)
    nodes = pd.DataFrame({"record": _fingerprints(dataset.features)[labelled], "node": labelled})
    groups = nodes.assign(label=labels @ random.rand(labels.shape[1])).groupby("record")
    is_small = groups.node.transform("size").between(2, LARGEST_GROUP_SHARE * len(labelled))
    is_repeated = is_small & (groups.label.transform("nunique") == 1) & (nodes.record != 0)
    if is_repeated.any():
        chance_twins = len(labelled) * np.exp(_log_chances(dataset.features)[labelled])
        is_a_duplicate = (is_repeated & (chance_twins < CHANCE_TWINS)).to_numpy()
        original[labelled[is_a_duplicate]] = groups.node.transform("min")[is_a_duplicate]
    return original


def _fingerprints(features: sparse.csr_array) -> np.ndarray:
    """Hash each row's bits, so that no large column drowns the differences in a small one."""
    weights, found = np.random.RandomState(1).rand(features.shape[1]), []
    for start in range(0, features.shape[0], ROWS_AT_ONCE):
        rows = features[start : start + ROWS_AT_ONCE]
        rows.data = rows.data.view(f"u{rows.data.itemsize}") % LARGE_PRIME
        found.append(rows @ weights)
    return np.concatenate(found)


def _log_chances(features: sparse.csr_array) -> np.ndarray:
    """Return each row's log probability, if every column were drawn alone from its values."""
    entries, rows = features.tocoo(), features.shape[0]
    alike = pd.Series(entries.data).groupby([entries.col, entries.data]).transform("size")
    zeros = np.log((rows - np.bincount(entries.col, minlength=features.shape[1])).clip(1) / rows)
    return zeros.sum() + np.bincount(entries.row, np.log(alike / rows) - zeros[entries.col], rows)


def follows_order(links: sparse.csr_array, places: np.ndarray) -> bool:
    """Say whether the edges' direction follows this order of the nodes.

    Then a node's share of outgoing edges tells its place, as when each edge is stored once.
    """
    sources, targets = (places[ends] for ends in links.nonzero())
    one_way = max((sources < targets).sum(), (sources > targets).sum())
    return len(sources) >= FEWEST_EDGES and one_way >= ONE_WAY_SHARE * len(sources)


def later_edges(dataset: Dataset) -> np.ndarray:
    """Which timed edges came after the time of a labelled end, and so may follow from its label.

    Where few edges are older than their nodes, one may come with its later node, like a citation.
    """
    edges, times = dataset.timed_edges, dataset.times
    assert edges is not None and edges.times is not None and times is not None
    is_later = edges.times > np.where(dataset.is_labelled, times, np.inf)[edges.pairs].min(axis=1)
    arrivals = times[edges.pairs].max(axis=1)
    come_with_nodes = (edges.times >= arrivals).sum() > len(arrivals) / 2
    return is_later & (edges.times != arrivals) if come_with_nodes else is_later


def revealing_feature(dataset: Dataset) -> int | None:
    """The first feature on which the values of some stratum overlap with those of no other."""
    members = [np.flatnonzero(dataset.strata == each) for each in range(dataset.strata.max() + 1)]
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
