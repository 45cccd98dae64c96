"""The author's question, and that a page gives one answer to it."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.data.load import load_dataset
from harness.reports.comparisons import differences
from harness.reports.render import to_text
from harness.reports.sweeps import _sweep
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.comparison import comparison_frame, comparison_table
from harness.reports.tables.paired import LOST_STAR, claims_table
from harness.reports.verdict import subject_verdict, verdicts, whether_the_graph_helps
from harness.results.read import load_results
from tests.helpers import FIXTURES, ROOT, assert_one_line_error, flat, scores
from tests.reports.made_up import made_up_results


def table_of(means, spread=1.0, graphs=("g",), seed=0):
    random = np.random.default_rng(seed)

    def drawn(mean):
        noise = random.normal(0, spread, 10)
        return mean + noise - noise.mean()

    columns = {graph: {row: drawn(mean) for row, mean in means.items()} for graph in graphs}
    return made_up_results(columns, selection="per-split", with_blocks=True)


def lines_of(table):
    return {line[0].text: line[1:] for group in table.groups for line in group}


def test_a_gap_is_a_win_a_loss_practically_equal_or_undecided():
    results = table_of({"Mine": 80, "mlp": 70, "gat": 85, "gcn": 80.0, "sage": 79.5}, spread=0.85)
    counts = {row: line[-1].text for row, line in lines_of(claims_table(results)).items()}
    assert counts == {"mlp": "1/0/0/0", "gat": "0/1/0/0", "gcn": "0/0/1/0", "sage": "0/0/0/1"}
    said = flat(to_text(comparison_table(results, "Mine", "sage")))
    assert re.search(r"about \d+ more splits would probably settle it", said)
    study = results.manifest.study
    results.manifest.study = study.updated({"table": {"margin": 2.0}})
    assert lines_of(claims_table(results))["sage"][-1].text == "0/0/1/0"


def test_further_rivals_change_no_interval_and_cost_a_declared_one_no_star():
    results = table_of({"Mine": 80, "gcn": 78.85} | {f"r{k}": 80 for k in range(12)})
    alone = lines_of(claims_table(results.only(["Mine", "gcn"], ["g"])))["gcn"][0]
    among_many = lines_of(table := claims_table(results))["gcn"][0]
    assert alone.text == among_many.text and alone.bold and not among_many.bold
    assert table.notes[LOST_STAR] in among_many.marks
    results.manifest.study = results.manifest.study.updated({"rival": "gcn"})
    assert lines_of(claims_table(results))["gcn"][0].bold
    assert "Its main rival is GCN" in subject_verdict(results)["Is Mine better?"][0]


@pytest.mark.parametrize("seed", range(20))
def test_a_pages_sentences_marks_and_intervals_agree(seed):
    means = np.random.default_rng(seed).uniform(78, 80, 5)
    results = table_of(dict(zip(["Mine", *"abcd"], means, strict=True)), seed=seed)
    rows, main, said = (
        results.manifest.rows,
        accuracy_table(results),
        " ".join(verdicts(results)["g"]),
    )
    for row in rows:
        gaps = [differences(results, row, rival)["g"] for rival in rows if rival != row]
        is_beaten, entry = any(gap.high < 0 for gap in gaps), lines_of(main)[row][0]
        marks_losses = any(note.startswith("A rival") for note in main.notes) or bool(main.remark)
        is_tied = not entry.bold and bool(entry.marks) != marks_losses
        assert is_beaten != (entry.bold or is_tied)
        named = re.search(r"shown to be better than ([^.]*)", said)
        assert (row in (named[1].split(" or ") if named else ())) == is_tied
    for rival, (entry, counts) in lines_of(claims_table(results)).items():
        compared = comparison_frame(results, "Mine", rival).iloc[0]
        assert entry.text == f"{compared.gain:+z.1f} [{compared.low:+z.1f}, {compared.high:+z.1f}]"
        assert (
            counts.text.startswith("1")
            == (compared.low > 0)
            == (compared.gain > 0 and compared.p < 0.05)
        )
        assert (f"{rival} is better" in to_text(comparison_table(results, "Mine", rival))) == (
            compared.high < 0
        )


def test_accuracy_is_never_pooled_with_r2():
    results = table_of({"Mine": 80, "gcn": 70}, graphs=("a", "b", "c"))
    assert comparison_frame(results, "Mine", "gcn").dataset.tolist() == ["a", "b", "c", "all"]
    results.manifest.datasets["c"].task, results.manifest.datasets["c"].metric = "regression", "r2"
    assert comparison_frame(results, "Mine", "gcn").dataset.tolist() == ["a", "b", "c"]
    assert "All is the mean in accuracy over a, b." in claims_table(results).caption


def test_the_function_and_the_command_agree_on_a_folder_a_snapshot_and_a_joined_row(run, cli):
    graphs = ["--datasets", "synthetic-mixed,synthetic-homophilous"]
    run(*graphs)
    cli("report", "out", "--models", "mlp", "--share", "shared")
    cli("run", "--from", "shared", "--models", "gcn", "--out", "joined", "--no-tracking")
    found = harness.compare("out", "gcn", "mlp")
    assert found.columns.tolist() == ["dataset", "gain", "low", "high", "p"]
    means = scores().groupby("model").test.mean()
    assert found.iloc[-1].dataset == "all"
    assert found.iloc[-1].gain == pytest.approx(means.gcn - means.mlp)
    pd.testing.assert_frame_equal(harness.compare("joined", "gcn", "mlp"), found)
    printed = cli("compare", "out", "gcn", "mlp").out
    assert all(f"[{x.low:+z.2f}, {x.high:+z.2f}]" in printed for x in found.itertuples())
    assert "Nadeau" not in printed


def test_an_older_snapshot_keeps_the_wide_interval_and_an_older_folder_does_not(cli):
    assert "keep no blocks" in flat(cli("compare", "transformers", "gcn", "mlp").out)
    shutil.copytree(FIXTURES / "release-0.4", "old")
    assert "in blocks" in flat(cli("compare", "old", "gcn", "gps").out)


def test_blocks_follow_the_edges_and_are_of_one_size():
    data = load_dataset("synthetic-hops")
    ends = data.undirected.nonzero()
    assert (data.blocks[ends[0]] == data.blocks[ends[1]]).mean() > 0.9
    tested = np.unique(np.concatenate([split.test for split in data.splits]))
    assert np.ptp(np.bincount(data.blocks[tested])) <= 1


def test_generated_splits_go_up_to_100_and_adding_some_keeps_every_fit(run, cli):
    options = ["--models", "mlp", "--trials", 1, "--datasets", ROOT / "examples" / "graph"]
    options += ["--split-scheme", "60/20/20"]
    run(*options, "--splits", 10)
    assert "4 fits computed, 10 reused" in run(*options, "--splits", 14).err
    cli("report", "out", "--share", "shared")
    assert "splits = 14" in Path("shared/whole-study.toml").read_text()
    assert_one_line_error(run(*options, "--splits", 101), "use --splits 100 or less")


def test_the_graph_is_said_to_help_only_with_edges_and_a_control_of_the_same_kind(run):
    run(
        "--suite",
        "demo",
        "--models",
        "column-trees,gcn",
        "--datasets",
        "synthetic-homophilous",
        "--trials",
        1,
    )
    results = load_results(Path("out"))
    assert "may come from the learner" in whether_the_graph_helps(results, "synthetic-homophilous")
    results.manifest.datasets["synthetic-homophilous"].edges = 0
    assert whether_the_graph_helps(results, "synthetic-homophilous") is None


def test_a_users_own_class_can_be_the_reference(run):
    own = f"{ROOT}/examples/my_model.py:MyNet"
    Path("s.toml").write_text(
        f"models = ['mlp', '{own}']\nreference = '{own}'\nextends = '{FIXTURES}/tiny.toml'"
    )
    assert "Is MyNet better?" in run("--suite", "s.toml", "--trials", 1).out
    assert Path("out/tables/paired.tex").exists()
    assert_one_line_error(run("--rival", "gnc"), "unknown rival", "gcn")


def test_a_tuned_sweep_keeps_every_value(run):
    rows = "".join(f"w{k} = {{ base = 'gcn', settings = {{ width = {k} }} }}\n" for k in (4, 8, 12))
    Path("s.toml").write_text(
        f"extends = '{FIXTURES}/tiny.toml'\nmodels = ['w4', 'w8', 'w12']\nreference = 'w4'\n"
        f"sweeps = ['width']\n[model]\n{rows}"
    )
    run("--suite", "s.toml", "--trials", 5, "--splits", 1)
    assert set(_sweep(load_results(Path("out")), "width").value) == {4, 8, 12}


def test_from_refuses_other_splits(run, cli):
    run("--models", "mlp", "--trials", 1)
    joined = cli("run", "--from", "out", "--models", "sgc", "--splits", 2, "--out", "joined")
    assert_one_line_error(joined, "leave out --splits")
