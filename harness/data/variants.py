"""Columns with fewer training labels, noisy edges, a given homophily or another budget.

None of them depends on the run's seed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.data.catalog import SYNTHETIC, CatalogEntry
from harness.data.dataset import Dataset
from harness.data.edge_list import EdgeList
from harness.data.synthetic import block_model
from harness.ops.links import binary_links
from harness.results.records import Variant

GENERATED_NODES = 900


def with_variants(
    dataset: Dataset, label_shares: Sequence[float], edge_noise: Sequence[float]
) -> list[Dataset]:
    fewer = (_with_label_share(dataset, share) for share in sorted(set(label_shares) - {1}))
    return [dataset, *fewer, *(_with_noise(dataset, s) for s in sorted(set(edge_noise) - {0}))]


def with_budget(dataset: Dataset, trials: int) -> Dataset:
    """The very same data, so that it shares every fit that two searches both ask for."""
    variant = Variant(of=dataset.name, kind="budget", amount=trials)
    return replace(dataset, name=f"{dataset.name} ({trials} trials)", variant=variant)


def with_homophily(share: float) -> Dataset:
    """Generate a block model in which that share of the edges joins equal classes."""
    entry = CatalogEntry("block-model", "", GENERATED_NODES, None, SYNTHETIC, homophily=share)
    features, labels, edges, splits = block_model(entry)
    return Dataset(
        f"Generated (homophily {share:g})",
        features,
        binary_links(edges[:, 0], edges[:, 1], len(labels)),
        labels,
        splits,
        synthetic=True,
        variant=Variant(of="Generated graphs", kind="homophily", amount=share),
    )


def _with_label_share(dataset: Dataset, share: float) -> Dataset:
    """Each stratum keeps a training node, and a smaller share's nodes are among a larger one's."""
    splits = []
    for seed, split in enumerate(dataset.splits):
        shuffled = np.random.RandomState(seed).permutation(split.train)
        labels = dataset.strata[shuffled]
        classes = (shuffled[labels == label] for label in np.unique(labels))
        kept = [nodes[: max(1, round(share * len(nodes)))] for nodes in classes]
        splits.append(split._replace(train=np.sort(np.concatenate(kept))))
    variant = Variant(of=dataset.name, kind="label_share", amount=share)
    name = f"{dataset.name} (labels {100 * share:g}%)"
    return replace(dataset, name=name, splits=splits, variant=variant)


def _with_noise(dataset: Dataset, share: float) -> Dataset:
    """Move that share of the edges to random pairs of nodes, each with its weight."""
    edges, random = dataset.timed_edges or _edges_of(dataset), np.random.RandomState(0)
    pairs = edges.pairs.copy()
    moved = random.permutation(len(pairs))[: round(share * len(pairs))]
    pairs[moved] = random.randint(dataset.num_nodes, size=(len(moved), 2))
    edges = replace(edges, pairs=pairs)
    (links, weights), timed = edges.matrices(dataset.num_nodes), dataset.timed_edges and edges
    variant = Variant(of=dataset.name, kind="edge_noise", amount=share)
    name = f"{dataset.name} (noise {100 * share:g}%)"
    return replace(
        dataset, name=name, links=links, weights=weights, timed_edges=timed, variant=variant
    )


def _edges_of(dataset: Dataset) -> EdgeList:
    entries = (dataset.links if dataset.weights is None else dataset.weights).tocoo()
    both_ways = np.full(entries.nnz, not dataset.directed)
    weights = None if dataset.weights is None else entries.data
    edges = EdgeList(np.stack(entries.coords, axis=1), both_ways, weights)
    return edges if dataset.directed else edges.where(entries.row < entries.col)
