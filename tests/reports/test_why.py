"""The verdict in words, and the reports that show why."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import harness
from harness.data.load import load_dataset
from harness.data.variants import with_variants
from harness.model import Linear, Model
from harness.reports.figures.variants import robustness
from harness.reports.frames import fits_frame
from harness.reports.tables.breakdown import breakdown_table
from harness.reports.tables.standings import standings_table
from harness.reports.verdict import verdicts
from harness.results.nodes import load_nodes
from harness.results.read import load_results
from tests.helpers import FIXTURES, ROOT, TINY, assert_one_line_error, finish, start
from tests.reports.made_up import large_table, made_up_results


def test_the_verdict_says_who_leads_whether_that_is_real_and_where_an_own_model_stands(run):
    wobble = np.array([1.0, -1.0] * 5)
    close = {"gcn": 70.5 - wobble, "gat": 71 + wobble, "mlp": 40 + wobble}
    leader, lead, confirm, _ = verdicts(made_up_results({"cora": close}))["cora"]
    assert leader.startswith("GAT leads, with 71.0")
    assert lead.startswith("The lead may be chance: no model is shown to be better than GCN.")
    assert "only for the settings" in confirm
    untuned = made_up_results({"cora": {"gcn": 70 - wobble, "mlp": 40 + wobble}}, trials=1)
    assert "is ruled out" in verdicts(untuned)["cora"][1]
    own = f"{ROOT}/examples/fast_model.py:Smoothed"
    run("--suite", "demo", "--models", f"mlp,{own}", "--datasets", "synthetic-mixed", "--trials", 1)
    assert (
        "Your Smoothed is number 2 of 2"
        in verdicts(load_results(Path("out")))["Synthetic-mixed"][2]
    )


def test_the_breakdown_equals_one_from_the_predictions_once_the_graph_has_gone(run, cli):
    shutil.copytree(ROOT / "examples" / "graph", "graph")
    run("--datasets", "graph", "--trials", 1)
    data = load_dataset("graph")
    shutil.rmtree("graph")
    frames = []
    for split in range(3):
        path = cli("predict", "out", "--model", "gcn", "--dataset", "graph", "--split", split).out
        frames.append(pd.read_csv(path.strip()).assign(degree=np.diff(data.undirected.indptr)))
    tested = (
        pd.concat(frames).query("part == 'test'").assign(right=lambda f: f.label == f.true_label)
    )
    results = load_results(Path("out"))
    kept = load_nodes(results.layout, results.manifest.datasets["graph"].hash)
    table = breakdown_table(results, "gcn", "mlp", "graph", kept)
    found = {line[1].text: line[3].text for group in table.groups for line in group}
    expected = tested.groupby("true_label").right.mean().to_dict()
    expected["2 to 3"] = tested.query("2 <= degree <= 3").right.mean()
    assert {
        group: f"{100 * share:.1f}" for group, share in expected.items()
    }.items() <= found.items()
    assert len({sum(int(line[2].text) for line in group) for group in table.groups}) == 1


def test_a_released_folder_is_told_how_to_get_a_breakdown(cli):
    folder = shutil.copytree(FIXTURES / "format-1", "old")
    assert_one_line_error(cli("explain", folder, "gcn", "mpformer"), "dataset as the path")


def test_standings_equal_gaps_to_the_best_worked_by_hand():
    results = large_table()
    means = fits_frame(results).pivot_table("test", "model", "dataset")
    gaps = (means.max() - means).mean(axis=1).sort_values()
    lines = [[entry.text for entry in line] for line in standings_table(results).groups[0]]
    assert [line[:2] for line in lines] == [[model, f"{gap:.1f}"] for model, gap in gaps.items()]
    for _, gap, interval, _ in lines:
        low, high = map(float, interval.strip("[]").split(","))
        assert 0 <= low < float(gap) < high


def test_variants_keep_their_share_of_labels_and_edges():
    data, fewer, noisy = with_variants(load_dataset("synthetic-mixed"), [0.25, 1], [0, 0.5])
    for whole, part in zip(data.splits, fewer.splits, strict=True):
        assert set(part.train) < set(whole.train) and len(part.train) == 36
        assert np.array_equal(whole.test, part.test)
    assert (data.links * noisy.links).nnz / data.links.nnz == pytest.approx(0.5, abs=0.03)
    assert not noisy.directed and noisy.num_edges == pytest.approx(data.num_edges, rel=0.03)


def test_a_suite_sweeps_labels_and_noise_with_a_figure_and_can_be_joined(run, cli):
    Path("own.toml").write_text(
        f"label_shares = [0.1, 0.5]\nedge_noise = [0.5]\n{TINY.read_text()}"
    )
    assert "Rank" not in run("--suite", "own.toml", "--trials", 1, "--splits", 1).out
    results = load_results(Path("out"))
    labels, noise = robustness(results).axes
    assert [list(axis.lines[0].get_xdata()) for axis in (labels, noise)] == [[10, 50, 100], [0, 50]]
    assert (
        labels.lines[0].get_ydata()[0]
        == results.cells["gcn", "synthetic-mixed (labels 10%)"].scores[0]
    )
    assert cli("run", "--from", "out", "--models", "gcn", "--no-tracking").out.count("+0.00") == 4


class Large(Model):
    megabytes = 100

    def __init__(self, graph):
        super().__init__(graph)
        self.ballast = [torch.ones(250_000) for _ in range(self.megabytes)]
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]


class Small(Large):
    megabytes = 20


@pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="only Linux keeps a peak")
def test_memory_is_each_fits_own_whatever_ran_before(cli):
    harness.run([Large, Small], suite=TINY, trials=1, out="out", track=False, quiet=True)
    memory = pd.read_csv("out/tables/cost.csv")["Memory (MB)"].dropna()  # a footnote follows
    assert memory.tolist() == pytest.approx([100, 20], abs=8)


@pytest.mark.slow
def test_the_first_fit_of_a_process_is_not_charged_for_its_warm_up(tmp_path):
    """In a real process, since this one is warm already."""
    finish(start("-m", "harness", "scale", "gcn", "--nodes", 150, 600, "--out", tmp_path))
    small, large = pd.read_csv(tmp_path / "scale.csv").megabytes
    assert small < large + 15
