"""Readers for the graphs whose targets are amounts, or several labels."""

import io
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.catalog import CatalogEntry
from harness.data.dataset import Split
from harness.data.download import fetch
from harness.data.social import listed_features, read_table, undirected_edges
from harness.data.upstream import Parts

# The quantities of a county in 2012 beside its election margin, by file.
QUANTITIES = {
    "income": ["MedianIncome2012"],
    "population": ["R_NET_MIG_2012", "R_birth_2012", "R_death_2012"],
    "education": ["BachelorRate2012"],
    "unemployment": ["Unemployment_rate_2012"],
}
# These Twitch features would give the views away: each holds the channels with one whole part of
# log(1 + views) to the base 1.5, and those with the same of their age in days.
BANDS_OF_VIEWS = """
    2672 2381 2625 2396 573 247 356 349 3084 1047 2323 2928 653 861 846 48 3164 2063 1649 1085
    2282 757 3023 2003 1777 1174 2919 3045 2330 1281 691 510 3062 758 266 3116 1747 992 1314 530
"""


def read_counties(entry: CatalogEntry) -> Parts:
    """Read the counties. All but the target are standardised, and a gap gets their mean."""

    def table(name: str, **options: Any) -> pd.DataFrame:
        path = f"{entry.commit}/datasets/election/{name}"
        return read_table(path, encoding="latin-1", thousands=",", **options)

    pairs = table("adjacency.txt", sep="\t", header=None)[[1, 3]].ffill().to_numpy(np.int64)
    counties, edges = np.unique(pairs, return_inverse=True)
    parts = [table(f"{name}.csv", index_col=0)[columns] for name, columns in QUANTITIES.items()]
    votes = table("election.csv", index_col=0)
    margin = (votes.gop_2012 - votes.dem_2012) / (votes.gop_2012 + votes.dem_2012)
    features = pd.concat([x.reindex(counties) for x in (*parts, margin.rename("margin"))], axis=1)
    labels = features.pop(entry.stem).to_numpy(float)[:, None]
    features = ((features - features.mean()) / features.std()).fillna(0)
    edges = edges.reshape(-1, 2)
    both_ways = np.vstack([edges, edges[:, ::-1]])
    return sparse.csr_array(features.to_numpy(np.float32)), labels, both_ways, []


def read_twitch_views(entry: CatalogEntry) -> Parts:
    folder = f"{entry.commit}/input"
    views = read_table(f"{folder}/target/{entry.stem}_target.csv").sort_values("new_id").views
    bands = set(map(int, BANDS_OF_VIEWS.split()))
    features = listed_features(f"{folder}/features/{entry.stem}.json", len(views), bands)
    edges = undirected_edges(f"{folder}/edges/{entry.stem}_edges.csv")
    return features, np.log1p(views.to_numpy(float))[:, None], edges, []


def read_pcg(entry: CatalogEntry) -> Parts:
    folder, splits = f"{entry.commit}/data/{entry.stem}", []
    features, labels = (
        read_table(f"{folder}/{name}.csv", header=None).to_numpy(np.float32)
        for name in ("features", "labels")
    )
    for number in range(3):
        content = io.BytesIO(fetch(f"{folder}_0.6/split_{number}.pt"))
        parts = import_module("torch").load(content, weights_only=True)
        splits.append(Split(*(np.sort(parts[f"{part}_mask"].numpy()) for part in Split._fields)))
    edges = undirected_edges(f"{folder}/edges_undir.csv", header=None)
    return sparse.csr_array(features), labels, edges, splits
