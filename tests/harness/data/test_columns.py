"""Nothing that looks like a split, a label or a gap is misread in silence."""

from pathlib import Path

import pandas as pd
import pytest

from harness import InputError
from harness.data.load import load_dataset
from harness.limits import LIMITS
from harness.study.columns import Columns
from tests.helpers import TINY, assert_one_line_error

NODES = pd.DataFrame({"id": range(30), "label": ["ham", "spam"] * 15, "f": range(1, 31)})
EDGES = "source,target\n0,1\n1,2\n"


def folder(nodes=NODES, edges=EDGES, **others):
    Path("g").mkdir(exist_ok=True)
    text = nodes if isinstance(nodes, str) else nodes.to_csv(index=False)
    for name, content in {"nodes": text, "edges": edges, **others}.items():
        Path("g", f"{name}.csv").write_text(content)
    return "g"


pytestmark = pytest.mark.usefixtures("cli")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"nodes": "id;label;w\n0;a;1.125\n1;b;2,5\n2;a;1.250\n"}, r"mixes.*'2,5' \(row 3\)"),
        ({"nodes": 'id,label,w\n0,a,"1,125"\n1,b,2.5\n2,a,3\n'}, r"mixes.*'1,125' \(row 2\)"),
        ({"edges": 'source,target,t\n0,1,a\n1,2,"b\n2,3,c\n'}, "row 3 opens a quote"),
        ({"edges": 'source,target,t\n0,1,"a\n1,2,b\n2,3,c"\n'}, "row 2 opens a quote"),
        ({"edges": "source,target\n0,1,2,3\n"}, "row 2 has 4 cells"),
        ({"nodes": NODES.assign(Class=NODES.f % 3)}, "--label-column"),
        ({"nodes": NODES.assign(fold=NODES.f % 3)}, "'fold' looks like a split"),
        ({"nodes": NODES.assign(train_mask=NODES.f < 9)}, "none for val"),
        ({"nodes": NODES.assign(part=["train", "val", "test"] * 9 + ["tset"] * 3)}, "row 29 has"),
        ({"nodes": NODES.assign(name=NODES.f.map("n{}".format))}, "--ignore-columns"),
        ({"nodes": NODES.to_csv(index=False) + "Source: a survey"}, "row 32.*a remark"),
        ({"train_idx": "0\n1\n"}, "train_idx.csv looks like a split"),
    ],
)
def test_a_doubtful_file_is_refused(files, message):
    with pytest.raises(InputError, match=message):
        load_dataset(folder(**files))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2,25", "1.000.000"], [1234.5, 2.25, 1e6]),
        (["1,234.5", "\N{MINUS SIGN}2.25", "1 000"], [1234.5, -2.25, 1000]),
        (["TRUE", "false", "1e2"], [1, 0, 100]),
    ],
)
def test_numbers_as_spreadsheets_write_them(cells, values):
    assert (
        load_dataset(folder(NODES.assign(f=cells * 10))).features[:3].toarray().ravel().tolist()
        == values
    )


def test_categories_and_gaps_are_encoded_and_the_summary_says_so(run):
    nodes = NODES.assign(
        f=[1, "NA", 3, "", 2] * 6, city=["Rome", "Oslo", "Rome"] * 10, void="", remark="ok"
    )
    rows = load_dataset(folder(nodes)).features[:2].toarray().tolist()
    assert rows == [[1, 0, 0, 1], [2, 1, 1, 0]]  # f, its gap, Oslo and Rome
    summary = run("--datasets", "g", "--models", "mlp", "--trials", 1).err.splitlines()[0]
    for words in (
        "30 nodes",
        "ham (15), spam (15)",
        "one-hot: city",
        "marked: f",
        "empty: remark, void",
        "48/32/20",
    ):
        assert words in summary


def test_no_features_and_a_snap_edge_list_load():
    edges = "# Directed graph: g.txt\n# FromNodeId\tToNodeId\n0\t1\n"
    data = load_dataset(folder(NODES[["id", "label"]], edges))
    assert (data.features.toarray().tolist(), data.num_edges) == ([[1]] * 30, 1)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([-1, 1, 2], ["1", "2"]),
        (["-1", "a", "b"], ["a", "b"]),
        ([-999, 0, 1], ["0", "1"]),
        ([-1, 1, 1], ["1", "-1"]),
    ],
)
def test_a_negative_code_that_continues_no_scale_is_unlabelled(labels, classes):
    assert load_dataset(folder(NODES.assign(label=labels * 10))).target.names == classes


def test_a_gephi_export_loads_once_its_class_is_named(run, cli):
    nodes = NODES.assign(group=NODES.f % 3, label=NODES.f.map("Shop {}".format), timeset="")
    folder(nodes, "Source,Target,Type,Id,Label,Weight\n0,1,Undirected,0,,1.0\n")
    assert_one_line_error(cli("audit", "g"), "--label-column", "group")
    data = load_dataset("g", Columns(label="group"))
    assert (data.target.names, data.features.shape[1], data.directed) == (["0", "1", "2"], 1, False)
    Path("own.toml").write_text(f"columns.g.label = 'group'\n{TINY.read_text()}")
    assert run("--suite", "own.toml", "--datasets", "g", "--trials", 1).status == 0


def test_columns_are_named_without_editing_the_file(cli):
    folder(NODES.rename(columns={"id": "user", "label": "kind"}).assign(code=[5, 3] * 15, age=7))
    options = ["--id-column", "user", "--label-column", "kind", "--ignore-columns"]
    output = cli("audit", "g", *options, "age").out
    assert "'code' gives the label away" in output and "as asked: age" in output
    assert_one_line_error(cli("audit", "g", *options, "aeg"), "'age'")


def test_too_many_rows_are_refused_before_any_is_parsed(monkeypatch):
    monkeypatch.setitem(LIMITS, "nodes", 100)
    parsed, read_csv = [], pd.read_csv
    monkeypatch.setattr(
        pd, "read_csv", lambda x, **k: parsed.append(x.getvalue()) or read_csv(x, **k)
    )
    with pytest.raises(InputError, match="nodes, over the limit of 100"):
        load_dataset(folder("id,label\n" + "0,a\n" * 200))
    assert not any(b"0,a" in content for content in parsed)
