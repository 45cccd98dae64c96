"""Readers for the social graphs, which are all undirected."""

import io
import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat

from harness.data.catalog import CatalogEntry
from harness.data.dataset import Split
from harness.data.download import fetch
from harness.data.upstream import Parts

GENDER = 1  # its column in `local_info`, where 0 is unrecorded


def read_facebook100(entry: CatalogEntry) -> Parts:
    content = loadmat(io.BytesIO(fetch(f"{entry.commit}/data/facebook100/{entry.stem}.mat")))
    records = content["local_info"].astype(np.int64)
    codes = [
        np.unique(column, return_inverse=True)[1] for column in np.delete(records, GENDER, 1).T
    ]
    # A column of two values needs one feature, and any other one for each value.
    blocks = [_indicators(each[:, None].tolist())[:, int(each.max() == 1) :] for each in codes]
    edges = np.stack(content["A"].nonzero(), axis=1)
    return sparse.hstack(blocks, format="csr"), records[:, GENDER] - 1, edges, []


def read_twitch(entry: CatalogEntry) -> Parts:
    stem = f"{entry.commit}/data/twitch/{entry.stem}/musae_{entry.stem}"
    labels = read_table(f"{stem}_target.csv").groupby("new_id").mature.first().to_numpy(np.int64)
    splits = []
    if entry.stem == "DE":
        content = fetch(f"{entry.commit}/data/splits/twitch-e-DE-splits.npy")
        for each in np.load(io.BytesIO(content), allow_pickle=True):  # its checksum has matched
            splits.append(Split(*(np.sort(each[part]) for part in ("train", "valid", "test"))))
    return (
        listed_features(f"{stem}_features.json", len(labels)),
        labels,
        undirected_edges(f"{stem}_edges.csv"),
        splits,
    )


def read_pages(entry: CatalogEntry) -> Parts:
    folder = f"{entry.commit}/input"
    kinds = read_table(f"{folder}/target/facebook_target.csv").sort_values("id").page_type
    labels = pd.factorize(kinds, sort=True)[0]
    features = listed_features(f"{folder}/features/facebook.json", len(labels))
    return features, labels, undirected_edges(f"{folder}/edges/facebook_edges.csv"), []


def read_table(path: str, **options: Any) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(fetch(path)), **options)


def undirected_edges(path: str, **options: Any) -> np.ndarray:
    pairs = read_table(path, **options).to_numpy()
    return np.vstack([pairs, pairs[:, ::-1]])


def listed_features(path: str, nodes: int, left_out: Collection[int] = ()) -> sparse.csr_array:
    lists = json.loads(fetch(path))
    return _indicators(
        [[k for k in lists.get(str(node), []) if k not in left_out] for node in range(nodes)]
    )


def _indicators(lists: list[list[int]]) -> sparse.csr_array:
    """A column for each index that some node has. A repeat counts once."""
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    columns = np.unique(np.concatenate(lists), return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns))).sign()
