"""Readers for the three upstream file formats."""

import io
import pickle
import warnings

import numpy as np
from scipy import sparse

from harness.data.catalog import GEOM_GCN, CatalogEntry
from harness.data.dataset import SPLITS, Split
from harness.data.download import fetch
from harness.targets.base import UNLABELLED

# Features, labels, edges as [edges, 2], and splits.
Parts = tuple[sparse.csr_array, np.ndarray, np.ndarray, list[Split]]


def read_planetoid(entry: CatalogEntry) -> Parts:
    prefix = f"{entry.commit}/data/ind.{entry.stem}"
    with warnings.catch_warnings(action="ignore"):  # the pickles name old NumPy and SciPy modules
        allx, ally, tx, ty, neighbours = (
            pickle.loads(fetch(f"{prefix}.{part}"), encoding="latin1")
            for part in ("allx", "ally", "tx", "ty", "graph")
        )
    test_rows = np.array(fetch(f"{prefix}.test.index").split(), dtype=np.int64)
    rows = np.concatenate([np.arange(len(ally)), test_rows])
    features = np.zeros((entry.nodes, allx.shape[1]), np.float32)
    features[rows] = sparse.vstack([allx, tx]).toarray()
    # Citeseer has 15 nodes in no file. They stay unlabelled and leave the splits.
    labels = np.full(entry.nodes, UNLABELLED)
    labels[rows] = np.vstack([ally, ty]).argmax(axis=1)
    edges = np.array([(node, other) for node, others in neighbours.items() for other in others])
    return sparse.csr_array(features), labels, edges, _geom_gcn_splits(entry, labels)


def read_geom_gcn(entry: CatalogEntry) -> Parts:
    folder = f"{entry.commit}/new_data/{entry.stem}"
    header, *lines = fetch(f"{folder}/out1_node_feature_label.txt").decode().splitlines()
    table = sorted((line.split("\t") for line in lines), key=lambda row: int(row[0]))
    values = [np.array(row[1].split(","), dtype=np.int64) for row in table]
    if "feature_amount" in header:  # Actor lists the indices of its non-zero features
        features = np.zeros((len(table), max(map(max, values)) + 1), np.float32)
        for node, indices in enumerate(values):
            features[node, indices] = 1
    else:
        features = np.array(values, np.float32)
    labels = np.array([int(row[2]) for row in table])
    edges = np.loadtxt(io.BytesIO(fetch(f"{folder}/out1_graph_edges.txt")), np.int64, skiprows=1)
    return sparse.csr_array(features), labels, edges, _geom_gcn_splits(entry, labels)


def read_npz(entry: CatalogEntry) -> Parts:
    arrays = np.load(io.BytesIO(fetch(f"{entry.commit}/data/{entry.stem}.npz")))
    masks = zip(*(arrays[f"{part}_masks"] for part in Split._fields), strict=True)
    edges = arrays["edges"]
    return (
        sparse.csr_array(arrays["node_features"], dtype=np.float32),
        arrays["node_labels"].astype(np.int64),
        np.vstack([edges, edges[:, ::-1]]) if entry.stored_once else edges,
        [Split(*map(np.flatnonzero, split)) for split in masks],
    )


def _geom_gcn_splits(entry: CatalogEntry, labels: np.ndarray) -> list[Split]:
    splits = []
    for index in range(SPLITS):
        path = f"{GEOM_GCN}/splits/{entry.stem}_split_0.6_0.2_{index}.npz"
        arrays = np.load(io.BytesIO(fetch(path)))
        masks = (arrays[f"{part}_mask"].astype(bool) for part in Split._fields)
        splits.append(Split(*(np.flatnonzero(mask & (labels != UNLABELLED)) for mask in masks)))
    return splits
