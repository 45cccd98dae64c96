"""Small generated graphs, saved as a user would save them."""

from pathlib import Path

import numpy as np
import pandas as pd

import harness

QUICK = {"trials": 1, "splits": 1, "track": False, "quiet": True}


def noise(random, nodes, columns):
    return {f"f{k}": random.normal(size=nodes).round(4) for k in range(columns)}


def both_ways(sources, targets, **columns):
    doubled = {name: np.tile(values, 2) for name, values in columns.items()}
    return {"source": np.r_[sources, targets], "target": np.r_[targets, sources], **doubled}


def save(name, nodes, edges=None):
    """Without `edges`, it gets some at random. Without ids, its rows are numbered."""
    nodes = pd.DataFrame(nodes)
    if not {"id", "customer"} & set(nodes):
        nodes.insert(0, "id", range(len(nodes)))
    if edges is None:
        edges = both_ways(*np.random.default_rng(0).integers(len(nodes), size=(2, 2 * len(nodes))))
    Path(name).mkdir(exist_ok=True)
    nodes.to_csv(f"{name}/nodes.csv", index=False)
    pd.DataFrame(edges).to_csv(f"{name}/edges.csv", index=False)
    return name


def score(model, graph, **options):
    return harness.run(model, graph, **QUICK | options).test.mean()
