import csv
import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError
from harness.data.load import load_dataset
from harness.limits import LIMITS
from tests.helpers import ROOT, assert_one_line_error, scores

IDS = ["007", "7", "NA", "a,b", "é", "=1+1", *(f"n{k}" for k in range(6))]
CLEAN = {
    "nodes": [
        ["id", "label", "f1", "f2"],
        *([node, ["cat", "dog"][k % 2], k + 0.25, -k] for k, node in enumerate(IDS)),
        ["unlabelled", "", 1e-7, 0],
    ],
    "edges": [["source", "target"], *map(list, zip(IDS, IDS[1:] + IDS[:1], strict=True))],
    "splits": [["id", "s0"], *([n, ["train", "val", "test"][k // 4]] for k, n in enumerate(IDS))],
}
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def write(folder, tables=CLEAN, delimiter=",", encoding="utf-8", newline="\n", **dialect):
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter, lineterminator=newline, **dialect).writerows(rows)
    return str(folder)


def content(data):
    return data.hash, data.ids, data.target.names


def test_a_clean_folder_is_read_as_written(tmp_path):
    data = load_dataset(write(tmp_path / "pets.v2"))
    node = data.ids.index
    assert data.name == "pets.v2" and sorted(data.ids) == sorted([*IDS, "unlabelled"])
    assert data.features[[node("NA")]].toarray().tolist() == [[2.25, -2]]
    assert [data.labels[node(n)] for n in ("007", "7", "unlabelled")] == [0, 1, -1]
    assert data.links[node("007"), node("7")] == 1 and data.links[node("7"), node("007")] == 0
    assert {data.ids[k] for k in data.splits[0].train} == set(IDS[:4])


@settings(seeded, max_examples=80)
@given(st.data())
@pytest.mark.slow
def test_files_as_people_save_them_equal_clean_ones(tmp_path_factory, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    mark, space, case = pick(".", ","), pick("", " ", "\xa0"), pick(str.lower, str.upper, str.title)
    tables = {}
    for name, (header, *rows) in CLEAN.items():
        order = data.draw(st.permutations(range(len(header))))
        rows = [[c if isinstance(c, str) else str(c).replace(".", mark) for c in r] for r in rows]
        body = [list(map(case, header)), *data.draw(st.permutations(rows))]
        body = [[space + row[k] + space for k in order] + pick([], [""]) for row in body]
        body.insert(data.draw(st.integers(0, len(body))), pick([], ["", ""]))
        tables[case(name)] = pick([], [["My graph; id, label and more"], []]) + body
    messy = write(
        tmp_path_factory.mktemp("messy"),
        tables,
        delimiter=pick(",", ";", "\t"),
        encoding=pick("utf-8", "utf-8-sig", "utf-16", "cp1252"),
        newline=pick("\n", "\r\n", "\r"),
        quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    )
    clean = write(tmp_path_factory.mktemp("clean"))
    assert content(load_dataset(messy)) == content(load_dataset(clean))


@seeded
@given(
    st.sampled_from([*CLEAN, "npz"]), st.integers(0, 2000), st.integers(0, 9), st.binary(max_size=4)
)
@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, name, at, cut, junk):
    source = Path(write(tmp_path_factory.mktemp("damaged")))
    path = source / f"{name}.csv"
    if name == "npz":
        source = path = Path(save(source))
    whole = path.read_bytes()
    position = at % len(whole)
    path.write_bytes(whole[:position] + junk + whole[position + cut :])
    try:
        assert np.isfinite(load_dataset(str(source)).features.data).all()
    except InputError as error:
        assert str(source) in str(error) and "; " in str(error)


@pytest.mark.parametrize(
    ("name", "row", "cells", "message"),
    [
        ("edges", 3, ["n1", "ghost"], r"edges.csv, row 4: the node 'ghost' is not in nodes.csv"),
        ("edges", 3, ["N1", "n2"], r"row 4.*if it is 'n1', spell it alike"),
        ("edges", 0, ["a", "b"], r"edges.csv has no column 'source', only a, b"),
        ("nodes", 5, ["NA", "cat", 1, 1], r"nodes.csv, row 6 repeats the id 'NA' of row 4"),
        ("nodes", 2, ["7", "dog", "1.5x", 1], r"nodes.csv, row 3: the feature 'f1' is '1.5x'"),
        ("nodes", 2, ["7", "dog", 1, "inf"], r"row 3: the feature 'f2' is 'inf'"),
        ("nodes", 2, ["7", "dog", 1, "1e39"], r"row 3: the feature 'f2' is '1e.?39'"),
        ("nodes", 2, ["7", "dog", 1, "2,5"], r"mixes decimal marks.*row 2.*row 3"),
        ("nodes", 2, ["7", "dog", 1, 2, 5], r"row 3 has 5 cells under 4 headings"),
        ("nodes", 2, ["7", "Cat", 1, 2], r"row 3: the label 'Cat' is ambiguous beside 'cat'"),
        ("nodes", 2, ["7", "cat.", 1, 2], r"row 3: the label 'cat.' is ambiguous beside 'cat'"),
        ("nodes", 13, ["Total", "", 69, -66], r"row 14: 'Total' is ambiguous"),
        ("splits", 2, ["007", "test"], r"splits.csv, row 3 puts node '007' in a second part"),
        ("splits", 2, ["7", "exam"], r"splits.csv, row 3 has 'exam'"),
        ("splits", 2, ["unlabelled", "val"], r"'unlabelled' is in val but has no label"),
    ],
)
def test_a_fault_is_refused_with_its_file_and_row(tmp_path, name, row, cells, message):
    rows = [*CLEAN[name][:row], cells, *CLEAN[name][row + 1 :]]
    with pytest.raises(InputError, match=message):
        load_dataset(write(tmp_path, CLEAN | {name: rows}))


@pytest.mark.parametrize(
    ("labels", "value", "message"),
    [
        (["cat", "cat"], "1", "only the class 'cat'"),
        (["1", "NA"], "1", "'NA' is ambiguous among numbers"),
        (["1", "2", "other"], "1", "'other' is ambiguous among numbers"),
        (["cat", "dog"], "1,234", "'1,234' .* is ambiguous"),
    ],
)
def test_a_doubtful_column_is_refused(tmp_path, labels, value, message):
    nodes = [
        ["id", "label", "f"],
        *([n, labels[k % len(labels)], value] for k, n in enumerate(IDS)),
    ]
    with pytest.raises(InputError, match=message):
        load_dataset(write(tmp_path, CLEAN | {"nodes": nodes}, delimiter=";"))


def test_the_long_layout_of_splits_and_a_pandas_index_are_understood(tmp_path):
    long = [["id", "split", "part"], *([node, 0, part] for node, part in CLEAN["splits"][1:])]
    nodes = [[k - 1 if k else "", *row] for k, row in enumerate(CLEAN["nodes"])]
    found = load_dataset(write(tmp_path / "other", CLEAN | {"splits": long, "nodes": nodes}))
    assert content(found) == content(load_dataset(write(tmp_path / "clean")))


def save(folder, **changes):
    arrays = {
        "node_features": np.arange(24.0).reshape(12, 2),
        "node_labels": np.arange(12) % 2,
        "edges": np.array([[0, 1], [1, 2], [5, 3]]),
        **{f"{p}_masks": [np.arange(12) // 4 == k] for k, p in enumerate(("train", "val", "test"))},
    }
    np.savez(folder / "graph.npz", **{k: v for k, v in (arrays | changes).items() if v is not None})
    return str(folder / "graph.npz")


def test_an_npz_is_read_in_pygs_layout_too(tmp_path):
    data = load_dataset(save(tmp_path))
    assert (data.name, data.num_edges, data.splits[0].val.tolist()) == ("graph", 3, [4, 5, 6, 7])
    mask = (np.arange(12) < 4).astype(np.uint8)
    other = save(tmp_path, edges=[[0, 1, 5], [1, 2, 3]], train_masks=None, train_mask=mask)
    assert load_dataset(other).hash == data.hash


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": [[0, 1], [2, 12], [1, 1]]}, r"edges, row 1 is \[2, 12\], an unknown endpoint"),
        ({"edges": None}, "has no array 'edges'"),
        ({"node_features": np.full((12, 2), np.inf)}, "node_features, row 0, column 0 is not"),
        ({"node_labels": np.zeros(12)}, "only the class '0'"),
        ({"node_labels": np.arange(11)}, "each of the 12 nodes"),
        ({"node_labels": np.arange(12)}, "--task regression"),
        ({"node_labels": np.array([{}] * 12)}, "pickled"),
        ({"val_masks": np.zeros((1, 12))}, "split 0 has no val nodes"),
        ({"val_masks": np.ones((1, 12))}, "node 0 is in both train and val"),
        ({"val_masks": np.arange(12)}, "true and false"),
        ({"val_masks": None}, "lacks val_masks"),
    ],
)
def test_a_faulty_npz_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_dataset(save(tmp_path, **changes))


def test_an_npz_that_would_inflate_hugely_is_refused_from_its_header(tmp_path):
    header = io.BytesIO()
    layout = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**5)}
    np.lib.format.write_array_header_1_0(header, layout)
    with zipfile.ZipFile(save(tmp_path, node_features=None), "a") as archive:
        archive.writestr("node_features.npy", header.getvalue())
    with pytest.raises(InputError, match=r"400,000,000,\d+ bytes, over the limit"):
        load_dataset(str(tmp_path / "graph.npz"))


@pytest.mark.parametrize("what", sorted(set(LIMITS) - {"bytes of GraphML"}))
def test_each_limit_holds_in_both_formats(tmp_path, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 0)
    for source in (write(tmp_path), save(tmp_path)):
        with pytest.raises(InputError, match=f"{what}, over the limit of 0"):
            load_dataset(source)


def test_generated_splits_are_stratified_saved_and_read_back_the_same(run, tmp_path):
    folder = write(tmp_path / "pets", {name: CLEAN[name] for name in ("nodes", "edges")})
    generated = load_dataset(folder)
    assert len({tuple(split.train) for split in generated.splits}) > 5
    for split in generated.splits:
        assert [np.bincount(generated.labels[part]).tolist() for part in split] == [
            [3, 3],
            [2, 2],
            [1, 1],
        ]
    run("--datasets", folder, "--trials", 1)
    shutil.copy("out/splits/pets.csv", f"{folder}/splits.csv")
    assert not load_dataset(folder).split_scheme
    assert load_dataset(folder).hash == generated.hash


def test_predictions_carry_the_users_ids_and_give_the_recorded_score(run, cli):
    folder = ROOT / "examples" / "graph"
    run("--datasets", folder, "--models", "mlp")
    path = cli("predict", "out", "--model", "mlp", "--dataset", folder, "--split", 1).out.strip()
    predicted = pd.read_csv(path, dtype={"id": str}, index_col="id")
    truth = pd.read_csv(folder / "nodes.csv", dtype=str, index_col="id").label
    assert list(predicted.index) == list(truth.index)
    assert list(predicted) == ["label", "p_bakery", "p_café", "p_shop", "true_label", "part"]
    assert np.allclose(predicted.filter(like="p_").sum(axis=1), 1, atol=1e-4)
    in_test = pd.read_csv("out/splits/graph.csv", dtype=str, index_col="id").split_1 == "test"
    assert predicted.true_label.equals(truth) and (predicted.part == "test").equals(in_test)
    assert 100 * (predicted.label == truth)[in_test].mean() == pytest.approx(scores().test[1])
    assert_one_line_error(cli("predict", "out", "--model", "mpl", "--dataset", "graph"), "'mlp'")


def test_an_id_cannot_become_a_formula(run, cli, tmp_path):
    run("--datasets", write(tmp_path / "pets"), "--models", "mlp", "--splits", 1)
    cli("predict", "out", "--model", "mlp", "--dataset", "pets", "--out", "guess.csv")
    assert "\n'=1+1," in Path("guess.csv").read_text()
