"""A value that may mean "unknown" is settled by the data or asked about, and tags are one list."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.data.load import load_dataset
from harness.study.columns import Columns
from tests.own_graphs import save

N = 120
AMOUNTS = np.linspace(50.25, 200.25, N)
IS_ODD = np.arange(N) % 4 == 3
pytestmark = pytest.mark.usefixtures("cli")


def read(labels, split=None, **columns):
    further = {} if split is None else {"split": split}
    return load_dataset(save("g", {"label": labels, **further}), Columns(**columns))


@pytest.mark.parametrize(
    ("labels", "odd", "task"),
    [
        (np.arange(N) % 2, "-1", None),
        (np.arange(N) % 2, "-1.0", None),
        (np.arange(N) % 2, "\N{MINUS SIGN}1", None),
        (AMOUNTS, "-1", None),
        (AMOUNTS, "-1.00", None),
        (AMOUNTS - 100, "-1", None),
        (AMOUNTS - 100, "-999", None),
        (np.resize(["a", "b", "a;b"], N), "", "multi-label"),
        (np.resize(["a", "b", "a;b"], N), "NA", "multi-label"),
    ],
)
def test_a_doubtful_value_is_asked_about_unless_the_splits_settle_it(labels, odd, task):
    labels = np.where(IS_ODD, odd, labels.astype(str))
    with pytest.raises(harness.InputError, match="may mean unknown, and 30 of 120"):
        read(labels, task=task)
    assert read(labels, task=task, unlabelled=[]).is_labelled.all()
    listed = "-1" if "1" in odd else odd
    assert (read(labels, task=task, unlabelled=[listed]).is_labelled == ~IS_ODD).all()
    parts = np.repeat(["train", "val", "test"], N // 3)
    assert read(labels, parts, task=task).is_labelled.all()
    assert (read(labels, np.where(IS_ODD, "", parts), task=task).is_labelled == ~IS_ODD).all()


def test_signed_amounts_are_not_doubted():
    assert read(np.round(AMOUNTS - 100.25)[::-1] + 0.5 * IS_ODD).is_labelled.all()


def test_empty_tags_are_unlabelled_on_request_or_beside_empty_lists(cli):
    save("g", {"label": np.resize(["a", "b", "a;b", ""], N)})
    assert (
        "(30 unlabelled)" in cli("audit", "g", "--task", "multi-label", "--unlabelled-if-empty").out
    )
    data = read(np.resize(["[a]", "[]", "[a, b]", ""], N), task="multi-label")
    assert (data.is_labelled == ~IS_ODD).all() and not data.labels[1].any()


@pytest.mark.parametrize(
    "written",
    [
        lambda tags: "{" + ",".join(f'"{x}"' if " " in x else x for x in tags) + "}",
        lambda tags: str(tuple(tags)),
        lambda tags: str(set(tags)),
        lambda tags: str(frozenset(tags)),
        lambda tags: str(np.array(tags)),
        lambda tags: repr(np.array(tags)),
        lambda tags: str(list(np.array(tags))),
        lambda tags: " | ".join(tags).upper() if len(tags) == 3 else ", ".join(tags),
    ],
)
def test_tags_are_the_same_however_a_list_is_written(written):
    lists = [["sql"], ["deep learning", "sql"], ["c++"], ["c++", "deep learning"]] * 29
    lists += [["c++", "deep learning", "sql"]] * 4
    clean = read(list(map(";".join, lists)), task="multi-label")
    data = read(list(map(written, lists)), task="multi-label")
    assert data.target.names == ["c++", "deep learning", "sql"] and data.hash == clean.hash


def test_parquet_lists_are_tags(tmp_path):
    clean = read(np.resize(["a", "b", "a;b"], N), task="multi-label")
    (tmp_path / "g" / "nodes.csv").unlink()
    pd.DataFrame({"id": range(N), "label": [["a"], ["b"], ["a", "b"]] * 40}).to_parquet(
        "g/nodes.parquet"
    )
    assert load_dataset("g", Columns(task="multi-label")).hash == clean.hash


def test_one_hot_rows_are_classes_and_several_amounts_are_refused():
    classes, edges = np.arange(N) % 3, [[0, 1]]
    np.savez("numbers.npz", y=classes, edges=edges)
    np.savez("one-hot.npz", y=np.eye(3)[classes], edges=edges)
    assert load_dataset("one-hot.npz").hash == load_dataset("numbers.npz").hash
    np.savez("flows.npz", y=AMOUNTS[:, None] * [1, 2], edges=edges)
    for task in (None, "regression"):
        with pytest.raises(harness.InputError, match="several columns of amounts"):
            load_dataset("flows.npz", Columns(task=task))


def test_any_change_of_an_amount_is_another_dataset_and_a_huge_one_is_refused():
    assert read(1.7e9 + AMOUNTS / 100).hash != read(1.7e9 + AMOUNTS / 50).hash
    with pytest.raises(harness.InputError, match=r"row 5.*below 3e38"):
        read(np.where(IS_ODD, 1e300, AMOUNTS))
