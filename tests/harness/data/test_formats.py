"""A graph written in any format reads back equal."""

import tracemalloc

import networkx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from torch_geometric.data import Data

import harness
from harness.data.load import load_dataset
from harness.data.own.pyg import from_pyg
from harness.model import Graph
from tests.helpers import ROOT, TINY

PARTS = ("train", "val", "test")


class Drawn:
    def __init__(self, seed, weighted):
        random = np.random.default_rng(seed)
        size, width = random.integers(15, 40), random.integers(1, 12)
        self.x = (random.normal(size=(size, width)) * (random.random((size, width)) < 0.7)).round(4)
        self.y, self.part = np.arange(size) % 2, np.arange(size) // 2 % 3
        self.y[-2:] = self.part[-2:] = -1
        links = sparse.random_array((size, size), density=0.1, rng=random).toarray() + 0.5
        np.fill_diagonal(links, 0.5)
        self.edges = np.argwhere(links > 0.5)
        self.weights = links[links > 0.5].round(4) if weighted else np.ones(len(self.edges))
        self.adjacency = sparse.csr_array((self.weights, tuple(self.edges.T)), (size, size))
        self.masks = {f"{part}_mask": self.part == k for k, part in enumerate(PARTS)}
        self.indices = {part: np.flatnonzero(self.part == k) for k, part in enumerate(PARTS)}

    def frames(self):
        nodes = pd.DataFrame(self.x).add_prefix("f").assign(id=range(len(self.y)), label=self.y)
        edges = pd.DataFrame(self.edges, columns=["source", "target"]).assign(weight=self.weights)
        return nodes.assign(**self.masks), edges


def tables(suffix, **options):
    def write(graph, folder):
        for name, frame in zip(("nodes", "edges"), graph.frames(), strict=True):
            save = frame.to_parquet if suffix == "parquet" else frame.to_csv
            save(folder / f"{name}.{suffix}", **options)
        return load_dataset(str(folder))

    return write


def split_column(graph, folder):
    graph.masks = {"Set": np.array([*PARTS, ""])[graph.part]}
    return tables("csv")(graph, folder)


def graphml(graph, folder):
    nodes, edges = graph.frames()
    whole = networkx.from_pandas_edgelist(edges, edge_attr=True, create_using=networkx.DiGraph)
    whole.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    networkx.write_graphml(whole, folder / "graph.graphml")
    return load_dataset(str(folder / "graph.graphml"))


def npz(arrays):
    def write(graph, folder):
        np.savez(folder / "graph.npz", **arrays(graph))
        return load_dataset(str(folder / "graph.npz"))

    return write


def sparse_arrays(graph):
    matrices = {"adj": graph.adjacency, "attr": sparse.csr_array(graph.x)}
    parts = ("data", "indices", "indptr", "shape")
    arrays = {f"{name}_{p}": getattr(each, p) for name, each in matrices.items() for p in parts}
    return arrays | {"labels": graph.y} | {f"idx_{p}": each for p, each in graph.indices.items()}


def pyg_arrays(g):
    return {"x": g.x, "y": g.y, "edge_index": g.edges.T, "edge_weight": g.weights} | g.masks


def pyg(graph, _):
    tensors = {name: torch.tensor(each) for name, each in pyg_arrays(graph).items()}
    data = Data(**{name: each for name, each in tensors.items() if "mask" not in name})
    data.x, data.split_idx = data.x.to_sparse_csr(), graph.indices
    return from_pyg("graph", data)


def loaded(graph, folder):
    tables("csv")(graph, folder)
    return from_pyg("graph", harness.load(folder, sparse=len(graph.y) % 2))


FORMATS = {
    "csv": tables("csv"),
    "tsv.gz": tables("tsv.gz", sep="\t", index=False),
    "excel": tables("csv", sep=";", decimal=",", encoding="utf-16", float_format="%.4f"),
    "parquet": tables("parquet"),
    "split column": split_column,
    "graphml": graphml,
    "pyg names": npz(pyg_arrays),
    "sparse npz": npz(sparse_arrays),
    "data": pyg,
    "harness.load": loaded,
}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
@settings(derandomize=True, deadline=None, max_examples=8, database=None)
@given(seed=st.integers(0, 10**6), weighted=st.booleans())
@pytest.mark.slow
def test_a_graph_reads_back_equal(tmp_path_factory, write, seed, weighted):
    graph = Drawn(seed, weighted)
    found = write(graph, tmp_path_factory.mktemp("graph"))
    assert np.array_equal(found.features.toarray(), graph.x.astype(np.float32))
    assert np.array_equal(found.labels, graph.y) and (found.weights is not None) == weighted
    edges = found.weights if weighted else found.links
    assert np.array_equal(edges.toarray(), graph.adjacency.toarray().astype(np.float32))
    (split,) = found.splits
    assert all(map(np.array_equal, split, graph.indices.values()))


def test_bfloat16_loads_and_a_sparse_identity_stays_small():
    size, nodes = 12_000, torch.arange(12_000)
    x = torch.sparse_coo_tensor(nodes.expand(2, -1), torch.ones(size, dtype=torch.bfloat16))
    tracemalloc.start()
    found = from_pyg("graph", Data(x, nodes.view(2, -1), y=nodes % 2))
    stored = Graph(found.features, found.links, 2).x
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(stored.values) == size and peak < 10e6


@pytest.mark.parametrize("name", ["split", "train_mask_0", "fold"])
def test_whatever_else_looks_like_a_split_is_refused(name):
    data = harness.load("synthetic-mixed")
    data = Data(data.x, data.edge_index, y=data.y, **{name: data.y})
    with pytest.raises(harness.InputError, match="looks like a split"):
        from_pyg("graph", data)


def test_weights_reach_the_models_that_take_them_and_the_table_says_which(cli):
    plain = harness.load("synthetic-mixed")
    weighted = plain.clone().update(
        {"edge_weight": 0.01 + 9 * plain.y[plain.edge_index].diff(dim=0).eq(0)[0]}
    )
    own = [f"{ROOT}/examples/pyg_signatures.py:{name}" for name in ("TakesWeights", "TakesData")]
    options = {"suite": TINY, "trials": 1, "splits": 1, "out": "out", "track": False, "quiet": True}
    frame = harness.run(["gcn", "sage", *own], {"plain": plain, "weighted": weighted}, **options)
    changed = frame.groupby("model").val.nunique() == 2
    table = pd.read_csv("out/tables/accuracy.csv", index_col="Model")
    (mark,) = [note[1] for note in table.index if "Used the edges' weights" in note]
    for model in changed.index:
        assert (mark in table.loc[model].iloc[1]) == changed[model] == (model != "sage")
