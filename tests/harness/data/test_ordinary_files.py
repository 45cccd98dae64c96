"""Files as they are exported give what a clean file gives, and times are never guessed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import ToSparseTensor

from harness.data.load import load_dataset
from harness.data.own.pyg import from_pyg
from harness.errors import InputError
from harness.planning.datasets import dataset_for_run
from harness.study.columns import Columns
from harness.study.study import Study
from tests.own_graphs import save

N, RANDOM = 120, np.random.default_rng(0)
NODES = pd.DataFrame({"id": range(N), "x": RANDOM.random(N).round(4), "label": ["a", "b"] * 60})
EDGES = pd.DataFrame(RANDOM.integers(N, size=(300, 2)), columns=["source", "target"])
INCOME = RANDOM.integers(500, 9000, N)
pytestmark = pytest.mark.usefixtures("cli")


def read(nodes=NODES, edges=EDGES, **columns):
    return dataset_for_run(save("g", nodes, edges), Columns(**columns), Study())


@pytest.mark.parametrize("layout", ["${:,}", "{:,}"])
def test_thousands_beside_decimals(layout):
    written = list(map(layout.format, INCOME))
    assert read(NODES.assign(income=written)).hash == read(NODES.assign(income=INCOME)).hash


@pytest.mark.parametrize("layout", ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y"])
def test_months_are_times(layout):
    months = pd.date_range("2023-01-01", periods=20, freq="MS").repeat(6)
    clean = read(NODES.assign(month=months), time="month")
    assert read(NODES.assign(month=months.strftime(layout)), time="month").hash == clean.hash


def test_yes_and_no_are_labels():
    flags = pd.DataFrame(RANDOM.integers(2, size=(N, 2)), columns=["p", "q"])
    words = flags.replace({0: "No", 1: "yes"})
    both = (read(NODES.join(each), label="p,q").hash for each in (flags, words))
    assert len(set(both)) == 1


def test_ids_as_floats_and_a_column_headed_candidate():
    clean = read().hash
    assert read(edges=EDGES.astype({"target": float})).hash == clean
    assert read(NODES.astype({"id": float})).hash == clean
    assert read(edges=EDGES.assign(candidate=EDGES.source % 2)).hash == clean


def test_the_last_node_may_have_nothing_but_its_id():
    assert read(pd.concat([NODES, pd.DataFrame({"id": [N]})])).num_nodes == N + 1


def test_a_named_label_leaves_a_column_headed_class_a_feature():
    nodes = NODES.rename(columns={"label": "churned"}).assign(
        Class=["economy", "first", "first"] * 40
    )
    assert "Class" in {each.column for each in read(nodes, label="churned").described}


def test_a_data_is_the_same_after_to_sparse_tensor():
    ends = torch.tensor(EDGES.to_numpy().T).unique(dim=1)
    data = Data(torch.rand(N, 2), ends, y=torch.arange(N) % 2, edge_weight=ends[0] + 1.0)
    assert from_pyg("g", ToSparseTensor()(data.clone())).hash == from_pyg("g", data).hash


def test_edges_to_unlisted_nodes_are_counted_beside_the_other_faults_and_can_be_dropped():
    gone = pd.DataFrame({"source": [0, 1, "x"], "target": ["x", "y", "z"]})
    with pytest.raises(InputError, match=r"(?s)3 rows.*'x', 'y', 'z'.*--drop-unlisted.*have times"):
        read(edges=pd.concat([EDGES, gone]).assign(date="2024-03-31"))
    assert read(edges=pd.concat([EDGES, gone]), drop_unlisted=True).hash == read().hash


def test_an_edge_without_a_time_appears_with_its_later_node():
    nodes, edges = NODES.assign(day=range(N)), EDGES.assign(day=EDGES.max(axis=1))
    gappy = edges.assign(day=edges.day.where(edges.index % 3 > 0))
    assert read(nodes, gappy, time="day").hash == read(nodes, edges, time="day").hash


@pytest.mark.parametrize(
    ("times", "edge_times", "message"),
    [
        (np.arange(N) % 2, None, "fewer than three times"),
        ((1.7e9 + np.arange(N)) * np.resize([1, 1000], N), None, "one scale"),
        (2000 + np.arange(N) % 20, 1.7e9, "one scale"),
        (np.arange(N), 2024, "one scale"),
    ],
)
def test_times_give_temporal_splits_or_a_refusal(times, edge_times, message):
    edges = EDGES.assign(time=edge_times) if edge_times else EDGES
    with pytest.raises(InputError, match=message):
        read(NODES.assign(when=times), edges, time="when")


def test_own_splits_that_ignore_the_times_are_refused():
    with pytest.raises(InputError, match="later than test nodes"):
        read(NODES.assign(day=range(N), split=["train", "val", "test"] * 40), time="day")


def test_two_digit_years_that_may_be_in_either_century_are_refused():
    with pytest.raises(InputError, match=r"'03/25/52'.*either century"):
        read(NODES.assign(born=["03/25/92", "03/25/52"] * 60))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_the_encodings_of_spreadsheets(encoding):
    save("g", NODES, EDGES)
    NODES.assign(label=["café", "€"] * 60).to_csv(
        Path("g/nodes.csv"), index=False, encoding=encoding
    )
    assert load_dataset("g").target.names == ["café", "€"]
