"""Generated graphs."""

import numpy as np
from scipy import sparse

from harness.data.catalog import CatalogEntry
from harness.data.dataset import Dataset
from harness.data.schemes import generate_splits
from harness.data.upstream import Parts
from harness.ops.links import binary_links

CLASSES = 3
FEATURES = 32
MEAN_DEGREE = 8
CLASS_SIGNAL = 0.2
DEGREE_EXPONENT = 2.5


def block_model(entry: CatalogEntry) -> Parts:
    """Features are a class centre plus noise; an edge stays in its class with `entry.homophily`."""
    random = np.random.RandomState(0)
    labels = np.arange(entry.nodes) % CLASSES
    centres = CLASS_SIGNAL * random.randn(CLASSES, FEATURES)
    features = centres[labels] + random.randn(entry.nodes, FEATURES)
    count = entry.nodes * MEAN_DEGREE // 2
    sources = random.randint(entry.nodes, size=count)
    shift = np.where(random.rand(count) < entry.homophily, 0, random.randint(1, CLASSES, count))
    group = random.randint(entry.nodes // CLASSES, size=count)
    edges = np.stack([sources, CLASSES * group + (labels[sources] + shift) % CLASSES], axis=1)
    return (
        sparse.csr_array(features, dtype=np.float32),
        labels,
        np.vstack([edges, edges[:, ::-1]]),
        generate_splits(labels),
    )


def ring(entry: CatalogEntry) -> Parts:
    """The label says whether a node's first hop holds more of a hidden signal than its second.

    Each hop has two nodes, so swapping the two tokens gives as likely an input with the other
    label. A model that cannot tell them apart is left to guess.
    """
    random = np.random.RandomState(0)
    signal = random.randn(entry.nodes)
    first, second = (np.roll(signal, hop) + np.roll(signal, -hop) for hop in (1, 2))
    labels = (first > second).astype(np.int64)
    # Every feature carries the signal, so that feature dropout does not erase it.
    features = signal[:, None] + random.randn(entry.nodes, FEATURES)
    nodes = np.arange(entry.nodes)
    edges = np.stack([nodes, np.roll(nodes, 1)], axis=1)
    return (
        sparse.csr_array(features, dtype=np.float32),
        labels,
        np.vstack([edges, edges[:, ::-1]]),
        generate_splits(labels),
    )


def partners(entry: CatalogEntry) -> Parts:
    """Each node has one edge, and its label is the sign of its partner's hidden signal.

    All nodes look alike by structure, so only an encoding of pairs can point attention there.
    """
    random = np.random.RandomState(0)
    signal, order = random.randn(entry.nodes), random.permutation(entry.nodes)
    edges = np.stack([order, np.roll(order, entry.nodes // 2)], axis=1)
    labels = (signal[edges[order.argsort(), 1]] > 0).astype(np.int64)
    features = signal[:, None] + random.randn(entry.nodes, FEATURES)
    return sparse.csr_array(features, dtype=np.float32), labels, edges, generate_splits(labels)


def communities(entry: CatalogEntry) -> Parts:
    """The block model with noise for features, so that only structure tells the label."""
    features, labels, edges, splits = block_model(entry)
    noise = np.random.RandomState(1).randn(*features.shape)
    return sparse.csr_array(noise, dtype=np.float32), labels, edges, splits


def heavy_tailed(nodes: int) -> Dataset:
    """A Chung-Lu graph with power-law degrees. Features are a class centre plus noise."""
    random = np.random.default_rng(0)
    weights = np.arange(1, nodes + 1) ** (-1 / (DEGREE_EXPONENT - 1))
    ends = random.choice(nodes, (2, nodes * MEAN_DEGREE // 2), p=weights / weights.sum())
    ends = random.permutation(nodes)[ends]  # real node ids say nothing about hubs
    labels = random.integers(CLASSES, size=nodes)
    features = random.standard_normal((nodes, FEATURES), np.float32)
    features += CLASS_SIGNAL * random.standard_normal((CLASSES, FEATURES), np.float32)[labels]
    links = binary_links(ends.ravel(), ends[::-1].ravel(), nodes)
    splits = generate_splits(labels)[:1]
    name = f"{nodes} nodes"
    return Dataset(name, sparse.csr_array(features), links, labels, splits, synthetic=True)
