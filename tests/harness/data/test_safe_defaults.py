"""With no option, a user's graph gets the right answer or a refusal that says what to do."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

import harness
from harness.data.leaks import originals
from harness.data.load import load_dataset
from harness.data.stages import stages_of
from harness.planning.datasets import dataset_for_run
from harness.study.columns import Columns
from harness.study.study import Study
from tests.helpers import assert_one_line_error, flat, planned
from tests.own_graphs import QUICK, both_ways, noise, save, score

N = 400


@pytest.fixture
def random(cli):
    return np.random.default_rng(0)


@pytest.fixture
def nodes(random):
    return {"label": random.integers(2, size=N), **noise(random, N, 3)}


def test_a_graph_without_a_suite_gets_the_full_budget_its_own_splits_and_trees(nodes):
    cells = planned(None, datasets=[save("g", nodes)])
    assert {(cell.trials, cell.splits, cell.protocol.max_epochs) for cell in cells} == {
        (20, 10, 2000)
    }
    assert {"boosted-trees", "column-trees"} < {cell.row.name for cell in cells}
    one = save("one", nodes | {"split": np.resize(["train", "val", "test"], N)})
    assert [planned(suite, ["mlp"], [one])[0].splits for suite in (None, "demo")] == [1, 1]


@pytest.mark.parametrize("alike", [0.5, 0.95])
@pytest.mark.slow
def test_the_terminal_says_whether_the_graph_helps(random, nodes, cli, alike):
    labels, sources = nodes["label"], random.integers(N, size=8 * N)
    wanted = np.where(random.random(len(sources)) < alike, labels[sources], 1 - labels[sources])
    targets = [random.choice(np.flatnonzero(labels == each)) for each in wanted]
    save("g", nodes | {"f0": nodes["f0"] + labels}, both_ways(sources, targets))
    options = ["--models", "mlp,sgc,column-trees", "--trials", 1, "--splits", 4, "--no-tracking"]
    printed = cli("run", "--datasets", "g", *options).out
    assert (
        ("the graph helps: SGC" in printed) == (alike > 0.5) == ("is not shown to" not in printed)
    )
    assert "95% interval" in printed and "Constant guess" in printed


def test_a_rare_class_is_scored_by_average_precision_and_is_ever_named(random, cli):
    fraud, columns = random.random(1500) < 0.04, noise(random, 1500, 4)
    save(
        "g", columns | {"label": np.where(fraud, "fraud", "ok"), "f0": columns["f0"] + 1.5 * fraud}
    )
    assert harness.run("mlp", "g", **QUICK, out="out").metric[0] == "average_precision"
    test = harness.predict("out").query("part == 'test'")
    assert ((test.label == "fraud") & (test.true_label == "fraud")).any()
    assert "where a constant guess scores" in cli("predict", "out").err


def test_one_refusal_names_every_fault(nodes, cli):
    table = {"customer": range(N), "churned": nodes["label"], "name": [f"x{k}" for k in range(N)]}
    save("g", table | {"age": ["old", *range(1, N)]}, {"caller": [0], "callee": [1]})
    refusal = cli("audit", "g")
    assert refusal.status == 2 and "6 things are wrong" in refusal.err
    for words in ("--id-column", "--label-column", "'name'", "'old'", "--source-c", "--target-c"):
        assert words in refusal.err
    assert "--id-column" not in cli("audit", "g", "--id-column", "customer").err


def test_a_time_column_makes_the_splits_temporal_and_no_stage_sees_its_future(random, nodes):
    times = np.r_[np.arange(N), 900, 901]
    table = {name: np.r_[values, 0, 0] for name, values in nodes.items()}
    table |= {"label": [*nodes["label"], "", ""], "opened": times}
    ends, sent = random.integers(N + 2, size=(2, 3000)), random.integers(1000, size=3000)
    save("g", table, {"source": ends[0], "target": ends[1], "time": sent})
    data = dataset_for_run("g", Columns(time="opened", later_edges="keep"), Study())
    assert data.inductive and data.split_scheme == "temporal"
    stages = stages_of(data, 0)
    for stage, part in zip(
        (stages.training, stages.validation, stages.test), data.splits[0], strict=True
    ):
        until = times[part].max()
        known = (np.maximum(sent, times[ends].max(axis=0)) <= until) & (ends[0] != ends[1])
        assert stage.nodes.tolist() == list(range(until + 1))
        assert set(zip(*stage.links.nonzero(), strict=True)) == set(map(tuple, ends.T[known]))
    assert len(stages.whole.nodes) == N + 2


def test_what_comes_after_the_test_nodes_changes_no_score(random, nodes):
    nodes, ends = nodes | {"opened": np.arange(N)}, random.integers(N, size=(2, 2000))
    found = []
    for name, kept in (("early", slice(1000)), ("all", slice(None))):
        sent = np.r_[ends.max(axis=0)[:1000], [5000] * 1000]
        save(name, nodes, both_ways(*ends[:, kept], time=sent[kept]))
        found.append(score("gcn", name, columns={"time": "opened"}, metric="roc-auc"))
    assert found[0] == found[1]


@pytest.mark.parametrize("delay", [0, -30], ids=["as nodes arrive", "in their past"])
def test_calls_after_a_churn_are_asked_about_and_dropped(random, nodes, delay):
    churned, ends = np.flatnonzero(nodes["label"][1:]) + 1, random.integers(1, N, size=(2, 600))
    nodes |= {"left": 10 * np.arange(N), "is_office": np.arange(N) == 0}
    usual = 10 * (ends.min(axis=0) if delay else ends.max(axis=0)) + delay
    calls = np.c_[ends, [churned, 0 * churned]]
    save("g", nodes, both_ways(*calls, time=np.r_[usual, 10 * churned + 5]))
    with pytest.raises(harness.InputError, match="--later-edges drop"):
        score("sage", "g", columns={"time": "left"})
    assert score("sage", "g", columns={"time": "left", "later_edges": "keep"}) > 85
    assert score("sage", "g", columns={"time": "left", "later_edges": "drop"}) < 65
    data = dataset_for_run("g", Columns(time="left", later_edges="drop"), Study())
    assert data.num_edges == len({frozenset(pair) for pair in ends.T if pair[0] != pair[1]})


@pytest.mark.parametrize(("heading", "value"), [("timestamp", 7), ("called", "2024-03-31")])
def test_edge_times_are_used_or_asked_about(nodes, run, heading, value):
    save("g", nodes, both_ways([0, 1], [2, 3], **{heading: [value] * 2}))
    options = ["--datasets", "g", "--trials", 1, "--models", "mlp"]
    assert_one_line_error(run(*options), "have times", "--time-column", "--ignore-columns")
    assert run(*options, "--ignore-columns", heading).status == 0


def test_edge_times_among_arrays_are_asked_about_too(random, cli):
    arrays = {"y": np.arange(N) % 2, "edge_index": random.integers(N, size=(2, 900))}
    data = Data(**{k: torch.tensor(v) for k, v in arrays.items()}, edge_time=torch.arange(900))
    with pytest.raises(harness.InputError, match="have times"):
        score("mlp", data)


@pytest.mark.parametrize("typed", ["north", "North.", "\uff2eorth"])
def test_a_slip_in_a_categorys_spelling_changes_nothing(random, nodes, typed):
    region = ["North", *random.choice(["North", "South", "east"], N - 1)]
    clean = load_dataset(save("clean", nodes | {"region": region}))
    slipped = save("slipped", nodes | {"region": [typed, *region[1:]]})
    assert (load_dataset(slipped).hash, load_dataset(slipped).described) == (
        clean.hash,
        clean.described,
    )
    declared = load_dataset(slipped, Columns(categorical=["region"]))
    assert len(declared.described) == len(clean.described) + 1


def test_bands_of_an_amount_give_it_away_under_any_names(nodes):
    band = pd.qcut(nodes["f0"], 10, labels=list("qwertyuiop"))
    save("g", nodes | {"label": nodes["f0"], "f0": nodes["f1"] ** 2, "band": band})
    with pytest.raises(harness.InputError, match=r"g, 'band' all but gives"):
        dataset_for_run("g", Columns(), Study())


def test_duplicate_records_stay_in_one_part(random):
    record = np.tile(np.arange(100), 4)
    table = {"label": random.integers(2, size=100), **noise(random, 100, 20)}
    data = load_dataset(save("g", {name: values[record] for name, values in table.items()}))
    for train, val, test in data.splits:
        assert len({*record[train]}) + len({*record[val]}) + len({*record[test]}) == 100
        assert len(train) + len(val) + len(test) == N


def test_few_features_that_repeat_by_nature_are_no_duplicates(random, real):
    table = {"region": random.choice(list("abcdefgh"), N), "age": random.integers(6, size=N)}
    data = load_dataset(save("g", table | {"label": table["age"] % 2}))
    for each in (data, real("minesweeper")):
        assert (originals(each) != np.arange(each.num_nodes)).mean() < 0.001


@pytest.mark.parametrize("prefix", ["", "u"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_direction_that_follows_the_rows_is_dropped(random, nodes, prefix, shuffled):
    ids, ends = (
        np.char.add(prefix, np.arange(N).astype(str)),
        np.sort(random.integers(N, size=(2, 900)), axis=0),
    )
    table = pd.DataFrame(nodes | {"id": ids})
    save(
        "g",
        table.sample(frac=1, random_state=0) if shuffled else table,
        {"source": ids[ends[0]], "target": ids[ends[1]]},
    )
    assert not load_dataset("g").directed and load_dataset("g", Columns(directed=True)).directed
    assert "edges" not in planned(None, ["gcn"], ["g"])[0].space


@pytest.mark.parametrize("is_amount", [False, True])
def test_a_column_that_gives_the_label_away_is_refused_until_kept_or_ignored(nodes, run, is_amount):
    label = nodes["f0"] + nodes["f1"] if is_amount else nodes["label"]
    save("g", nodes | {"label": label, "outcome": [7, *(3 * label[1:] + 1)]})
    options = ["--datasets", "g", "--trials", 1, "--models", "mlp"]
    assert_one_line_error(run(*options), "'outcome'", "--keep-columns", "--ignore-columns")
    assert "'outcome' gives the label away" in run(*options, "--keep-columns", "outcome").out
    assert "gives the label" not in run(*options, "--ignore-columns", "outcome").out


def test_declared_columns_add_up_over_runs_and_reach_the_shared_command(random, nodes, cli):
    leak = np.where(random.random(N) < 0.1, 1 - nodes["label"], nodes["label"])
    save("g", nodes | {"refunded": leak, "region": random.integers(4, size=N)})
    score("mlp", "g", out="out", columns={"ignore": ["refunded"]})
    assert score("mlp", "g", out="out", columns={"categorical": ["region"]}) < 65
    cli("report", "out", "--share", "shared")
    command = flat(Path("shared/provenance.md").read_text())
    assert "--ignore-columns refunded --categorical-columns region" in command
    assert score("mlp", "g", out="out", columns={"keep": ["refunded"]}) > 80


def test_one_odd_weight_never_drops_the_others(nodes, cli):
    ends = {"source": [0, 1, 2], "target": [1, 2, 3]}
    data = load_dataset(save("g", nodes, ends | {"weight": [2, 0, 5]}))
    assert data.weights.data.tolist() == [2, 5] and data.num_edges == 2
    for odd in ("", "n/a", -1):
        save("g", nodes, ends | {"weight": [2, odd, 5]})
        assert_one_line_error(cli("audit", "g"), "row 3", "weight")


def test_the_classes_are_the_users(nodes, cli):
    save("g", nodes | {"label": np.arange(N) % 3 - 1})
    assert "3 classes" in cli("audit", "g", "--unlabelled", "").out
    parts = np.where(np.arange(N) % 3 == 2, "", np.resize(["train", "val", "test", "train"], N))
    save("g", nodes | {"label": np.arange(N) % 3, "split": parts})
    assert_one_line_error(cli("audit", "g"), "'2' is in no part", "--unlabelled")


@pytest.mark.parametrize("form", ["${}.00", "{}%", "{} €", "%m/%d/%y", "%d-%b-%y"])
def test_a_formatted_value_is_a_number(nodes, form):
    values = np.arange(N) % 250 + 1
    days = pd.to_datetime(values + 19_000, unit="D")
    column = days.strftime(form) if form[0] == "%" else list(map(form.format, values))
    x = harness.load(save("g", {"label": nodes["label"], "c": column})).x
    assert (x[:, 0] - x[0, 0] + 1).tolist() == values.tolist() and x.shape[1] == 1


def test_amounts_with_a_unit_are_refused_and_not_a_category_each(nodes, cli):
    save("g", nodes | {"load": [f"{k % 90} kg" for k in range(N)]})
    assert_one_line_error(cli("audit", "g"), "'load'", "plain numbers")


def test_unix_times_that_are_seconds_apart_stay_apart(nodes):
    save("g", {"label": nodes["label"], "seen": 1_700_000_000 + 3 * np.arange(N)})
    shown = stages_of(dataset_for_run("g", Columns(), Study()), 0).whole.features.toarray()
    assert shown.dtype == np.float32 and len(np.unique(shown)) == N


def test_rescaling_sparse_counts_takes_linear_time(random):
    def seconds(n):
        places = np.repeat(np.arange(n), 10), random.integers(n // 10, size=10 * n)
        x = sparse.csr_array((random.integers(1, 500, size=10 * n), places), (n, n // 10))
        parts = {
            f"attr_{name}": getattr(x, name) for name in ("data", "indices", "indptr", "shape")
        }
        np.savez("g.npz", **parts, y=np.arange(n) % 2, edges=random.integers(n, size=(n, 2)))
        started = time.process_time()
        stages_of(dataset_for_run("g.npz", Columns(), Study()), 0)
        return time.process_time() - started

    assert seconds(40_000) < 20 * seconds(4000)


def test_a_dataset_that_loads_as_ogbs_do_runs_with_its_many_classes(cli):
    Path("mine.py").write_text(
        "import torch\nfrom torch_geometric.data import Data, InMemoryDataset\n"
        "class Stored(InMemoryDataset):\n"
        "    task_type = 'multiclass classification'\n"
        "def load():\n"
        "    nodes, dataset = torch.arange(400), Stored()\n"
        "    data = Data(torch.randn(400, 2), nodes.view(2, -1), y=nodes[:, None] % 40)\n"
        "    torch.save(dataset.collate([data]), 'processed.pt')\n"
        "    dataset.data, dataset.slices = torch.load('processed.pt')\n"
        "    return dataset\n"
    )
    assert "40 classes" in cli("audit", "mine.py:load").out
