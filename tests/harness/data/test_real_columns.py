"""Columns as users have them: on any scale, as codes or dates, and some that leak."""

from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from pyarrow import parquet
from scipy import sparse
from torch_geometric.data import Data, InMemoryDataset

import harness
from harness.data.audit import serious_findings
from harness.data.load import load_dataset
from harness.data.own.pyg import from_pyg
from harness.data.stages import stages_of
from harness.limits import LIMITS
from harness.planning.datasets import with_scaling
from harness.study.columns import Columns
from tests.harness.data.test_columns import NODES, folder
from tests.helpers import assert_one_line_error, scores

pytestmark = pytest.mark.usefixtures("cli")
RANDOM, SIZE = np.random.default_rng(0), 300
LABELS = np.arange(SIZE) % 2
SIGNAL, NOISE = RANDOM.normal(size=SIZE) + 3 * LABELS, RANDOM.normal(size=SIZE)
TABLE = pd.DataFrame({"id": range(SIZE), "label": LABELS})
PARTS = np.array(["train", "val", "test"])[np.arange(30) // 10]


def score_of(nodes, **options):
    return harness.run("mlp", folder(nodes), trials=1, splits=1, quiet=True, **options).val[0]


@pytest.mark.parametrize(
    "columns",
    [
        {"a": SIGNAL, "time": 1.5e9 + 1e8 * NOISE},
        {"a": 1e-6 * SIGNAL, "b": NOISE},
        {"a": np.exp(4 * SIGNAL), "b": NOISE},
        {"a": SIGNAL, "amount": np.where(NOISE > 1, 1e6 * NOISE, 0)},
        {"a": pd.Timestamp("2024-01-01") + pd.to_timedelta((30 * SIGNAL).round(), "D")},
    ],
    ids=["unix time", "tiny", "heavy tail", "mostly zero", "dates"],
)
def test_a_column_on_any_scale_trains_as_a_standardised_one(columns):
    assert score_of(TABLE.assign(**columns)) >= score_of(TABLE.assign(a=SIGNAL, b=NOISE)) - 3 > 85


def test_load_gives_the_values_as_read_and_words_and_flags_stay_as_they_are():
    nodes = TABLE.assign(income=1000 * LABELS + np.arange(SIZE), words=RANDOM.poisson(0.1, SIZE))
    assert harness.load(folder(nodes)).x[:, 0].tolist() == nodes.income.tolist()
    shown = stages_of(with_scaling(load_dataset("g")), 0).whole.features.toarray()
    assert abs(shown[:, 0].std() - 1) < 0.1 and shown[:, 1].tolist() == nodes.words.tolist()


def test_declared_codes_are_categories():
    codes = RANDOM.integers(24, size=SIZE)
    nodes = TABLE.assign(label=RANDOM.permutation(24)[codes] % 2, region=codes)
    assert (
        score_of(nodes, columns={"categorical": ["region"], "keep": ["region"]})
        > 97
        > 80
        > score_of(nodes, columns={"keep": ["region"]})
    )


def test_the_rarer_class_is_positive_unless_another_is_named(run):
    is_rare, found = np.arange(SIZE) % 10 == 0, []
    options = ["--datasets", "g", "--models", "mlp", "--trials", 1, "--metric", "average-precision"]
    parts = np.array(["train", "val", "test"])[np.arange(SIZE) // 10 % 3]
    for names in (("fraud", "normal"), (1, 0)):
        folder(TABLE.assign(label=np.where(is_rare, *names), a=NOISE + is_rare, split=parts))
        assert f"positive class {names[0]}" in " ".join(run(*options, "--splits", 1).out.split())
        found.append(scores().test[0])
    run(*options, "--splits", 1, "--positive-class", "0")
    assert found[0] == found[1] < 60 < scores().test[0]
    assert "positive class 0" in Path("out/tables/accuracy.tex").read_text()
    assert_one_line_error(run(*options, "--positive-class", "2"), "unknown class")


@pytest.mark.parametrize(
    "leak", [np.where(np.arange(SIZE) < 3, np.nan, LABELS), [f"t{k % 6}" for k in range(SIZE)]]
)
def test_a_column_that_gives_the_label_away_is_named(leak):
    assert serious_findings(load_dataset(folder(TABLE.assign(a=SIGNAL - LABELS)))) == []
    (finding,) = serious_findings(load_dataset(folder(TABLE.assign(a=NOISE, code=leak))))
    assert "'code' gives the label away" in finding


def test_stored_order_that_the_user_keeps_gets_a_footnote(run):
    edges = np.array(networkx.gnm_random_graph(100, 400, seed=0).edges)
    np.savez("once.npz", edges=edges, y=np.arange(100) // 50)
    np.savez("both.npz", edges=np.vstack([edges, edges[:, ::-1]]), y=np.arange(100) // 50)
    said = run(
        "--datasets", "once.npz,both.npz", "--models", "mlp", "--trials", 1, "--directed"
    ).out
    assert "once: its edges' direction" in said and "both: its" not in said
    assert "Constant guess 50.00 50.00" in " ".join(said.split())


def flags(values, suffix):
    return NODES.assign(
        **{f"{part}_{suffix}": np.where(part == PARTS, *values) for part in set(PARTS)}
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"nodes": flags("TF", "mask")}, "looks like a split"),
        ({"nodes": flags((1, 0), "flag")}, "looks like a split"),
        ({"nodes": flags((1.0, 0.0), "mask").to_csv(index=False, sep=";")}, "looks like a split"),
        ({"nodes": NODES.assign(subset=np.where(NODES.f % 5, "other", PARTS))}, "--split-column"),
        ({"train_test_split": "id,part\n"}, "train_test_split.csv looks like a split"),
        ({"nodes": NODES.assign(label=["1", "2", "unknown", "tbd", "1"] * 6)}, "--unlabelled"),
        ({"nodes": NODES.assign(label=["good", "bad", "NA"] * 10)}, "'NA' is ambiguous"),
        ({"edges": 'source,target,t,year\n0,1,"a,2020\n1,2,b",2020\n'}, "row 2 opens a quote"),
        (
            {"nodes": NODES.assign(day=["01/02/2024", "03/04/2024", "05/06/2024"] * 10)},
            "day or the month",
        ),
        ({"nodes": NODES.assign(day=["2024-01-02"] * 29 + ["soon"])}, "row 31: 'soon'"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(files, message):
    with pytest.raises(harness.InputError, match=message):
        load_dataset(folder(**files))


def test_declaring_settles_a_doubt():
    nodes = NODES.assign(
        subset=np.where(NODES.f % 5 < 3, "other", PARTS), label=["a", "b", "NA"] * 10
    )
    assert load_dataset(
        folder(nodes.drop(columns="subset")), Columns(unlabelled=["NA"])
    ).target.names == ["a", "b"]
    found = load_dataset(folder(nodes), Columns(split="subset", unlabelled=[]))
    assert found.target.names == ["NA", "a", "b"] and list(map(len, found.splits[0])) == [4, 4, 4]


def test_the_summary_accounts_for_every_column_and_file(cli):
    nodes = NODES.assign(
        day="2024-01-0" + (NODES.f % 9 + 1).astype(str),
        born=["13/02/1990", "01/02/1991", "02/02/1992"] * 10,
    )
    folder(nodes, "payer,payee,amount,memo\n0,1,5,x\n1,2,7,y\n", readme="hello")
    options = ["--source-column", "payer", "--target-column", "payee", "--weight-column", "amount"]
    said = cli("audit", "g", *options, "--time-column", "day").out
    for words in (
        "ids from id",
        "numbers: f",
        "as numbers: born",
        "times from day",
        "payer to payee",
        "weights from amount",
        "not used: memo",
        "not used: readme.csv",
    ):
        assert words in said


def test_edge_weights_are_used_or_named_as_unused():
    assert (
        load_dataset(folder(edges="source,target,weight\n0,1,1\n0,1,1\n1,2,1\n")).weights[0, 1] == 2
    )
    ring = networkx.cycle_graph(30)
    networkx.set_node_attributes(ring, {node: node % 2 for node in ring}, "label")
    networkx.set_edge_attributes(
        ring, {edge: k + 1.0 for k, edge in enumerate(ring.edges)}, "Weight"
    )
    networkx.write_graphml(ring, "ring.graphml")
    data = harness.load("ring.graphml")
    data = Data(data.x, data.edge_index, y=data.y, weight=data.edge_weight)
    assert "not used: weight" in from_pyg("d", data).reading_notes
    assert from_pyg("d", data, Columns(weight="weight")).weights.max() == 30


def test_graphml_with_an_unknown_type_loads_and_a_repeated_node_is_refused():
    nodes = [
        f'<node id="n{k}"><data key="c">{k % 2}</data><data key="p">0, 1</data></node>'
        for k in range(20)
    ]
    keys = '<key id="c" for="node" attr.name="label" attr.type="int"/>'
    keys += '<key id="p" for="node" attr.name="pos" attr.type="vector_float"/>'

    def load(nodes):
        edge = '<edge source="n0" target="n1"/>'
        graph = f'<graph edgedefault="undirected">{"".join(nodes)}{edge}</graph>'
        Path("g.graphml").write_text(f"<graphml>{keys}{graph}</graphml>")
        return harness.load("g.graphml", columns={"ignore": ["pos"]})

    assert load(nodes).num_nodes == 20
    with pytest.raises(harness.InputError, match="repeats the node 'n3'"):
        load([*nodes, nodes[3]])


def test_files_as_r_arrow_and_published_datasets_write_them():
    wide = pd.concat([NODES, pd.DataFrame(np.eye(30, 1433)).add_prefix("w")], axis=1)
    assert load_dataset(folder(wide.to_csv(index=False, quoting=2))).features.shape == (30, 1434)
    nodes = NODES.assign(
        f=[1, None, 3] * 10, city=["a", "b", None] * 10, flag=[True, False, True] * 10
    )
    expected = load_dataset(folder(nodes)).hash
    Path("g/nodes.csv").unlink()
    for backend in ("pyarrow", "numpy_nullable"):
        nodes.convert_dtypes(dtype_backend=backend).to_parquet("g/nodes.parquet")
        assert load_dataset("g").hash == expected
    matrices = {
        "adj": sparse.eye_array(30, k=1, format="csr"),
        "attr": sparse.eye_array(30, format="csr"),
    }
    parts = ("data", "indices", "indptr", "shape")
    np.savez(
        "g.npz",
        labels=np.arange(30) % 2,
        **{f"{name}_matrix.{p}": getattr(m, p) for name, m in matrices.items() for p in parts},
    )
    assert (load_dataset("g.npz").num_edges, load_dataset("g.npz").features.nnz) == (29, 30)


def test_a_parquet_file_that_would_inflate_is_refused_unread(monkeypatch):
    Path(folder(), "nodes.csv").unlink()
    text = pa.DictionaryArray.from_arrays(np.zeros(30, np.int32), ["x" * 100_000])
    parquet.write_table(
        pa.table({"id": NODES.id, "label": NODES.label, "t": text}),
        "g/nodes.parquet",
        store_schema=False,
    )
    monkeypatch.setitem(LIMITS, "bytes", 1_000_000)
    monkeypatch.setattr(pd, "read_parquet", None)
    with pytest.raises(harness.InputError, match="once inflated"):
        load_dataset("g")


def test_a_dataset_keeps_its_transform_and_its_ogb_split():
    class OneGraph(InMemoryDataset):
        def __init__(self, graphs):
            super().__init__(None, lambda data: data.update({"x": data.x[:, :2]}))
            self.data, self.slices = self.collate(graphs)

        def get_idx_split(self):
            return dict(
                zip(("train", "valid", "test"), torch.arange(30).split([4, 6, 20]), strict=True)
            )

    data = Data(torch.rand(30, 5), torch.randint(30, (2, 50)), y=torch.arange(30)[:, None] % 2)
    found = from_pyg("d", OneGraph([data]))
    assert found.features.shape == (30, 2) and list(map(len, found.splits[0])) == [4, 6, 20]
    with pytest.raises(harness.InputError, match="holds 2 graphs"):
        from_pyg("d", OneGraph([data, data]))


def test_a_function_gives_a_dataset(run):
    Path("my_data.py").write_text(
        "import harness\nload = lambda: harness.load('synthetic-mixed')\nbad = lambda: 1 / 0"
    )
    run("--datasets", "my_data.py:load,synthetic-mixed", "--models", "gcn", "--trials", 1)
    by_dataset = scores().groupby("dataset").test.apply(list)
    assert by_dataset["my_data"] == by_dataset["synthetic-mixed"]
    assert_one_line_error(run("--datasets", "my_data.py:bad"), "line 3", "ZeroDivisionError")
    assert_one_line_error(run("--datasets", "my_data.py:laod"), "'load'")
