"""Rows that share a model, fits that stall, trials that run out of memory, and starts."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import harness
from harness.data.own.pyg import from_pyg
from harness.fit.task import Outcome
from harness.results.read import load_results
from harness.results.records import Fit
from harness.runner.request import Request, plan_request
from tests.helpers import FIXTURES, ROOT, assert_one_line_error, flat, scores

TWO_ROWS = """
datasets = ["synthetic-mixed"]
trials = 2
splits = 3
[model]
lucky = { base = "gcn", settings = { activation = "relu" } }
unlucky = { base = "gcn", settings = { activation = "elu", width = 16 } }
"""


@pytest.fixture
def scored_by(monkeypatch):
    """Replaces training by a function from a task to its validation score, or to an outcome."""

    def replace_training(score):
        def execute(task):
            if isinstance(found := score(task), Outcome):
                return found
            fit = Fit(split=task.split, repeat=task.repeat, seed=task.seed, val=found)
            nodes, classes = task.graph.features.shape[0], task.graph.classes
            logits = torch.randn(nodes, classes).log_softmax(1).numpy()
            return Outcome(fit, logits if task.final else None)

        monkeypatch.setattr("tests.conftest.execute", execute)

    return replace_training


@pytest.fixture
def two_rows(run, scored_by, monkeypatch):
    """A low learning rate suits both rows, and only the one that searches width comes to try it."""
    Path("two.toml").write_text(TWO_ROWS)
    scored_by(lambda task: 90 if task.settings["lr"] == 0.003 else 50)

    def first_trials(model, pinned):
        return [{"lr": 0.02 if "width" in pinned else 0.003}]

    monkeypatch.setattr("harness.rules.first_trials", first_trials)
    return lambda *options: run("--suite", "two.toml", *options)


def cells():
    return {cell.row: cell for cell in load_results(Path("out")).complete()}


@pytest.mark.parametrize("rows", ["lucky,unlucky", "unlucky,lucky"])
def test_rows_of_one_model_try_each_others_winners(two_rows, rows):
    output = two_rows("--models", rows, "--repeats", 2).out
    for search in cells()["unlucky"].searches:
        assert (search.own_winner.settings["lr"], search.settings["lr"]) == (0.01, 0.003)
        assert (search.settings["activation"], search.shared_with) == ("elu", ["lucky"])
    assert "try each other's winning settings" in flat(output) and "has not tried" not in output
    assert "0 fits computed" in two_rows("--models", "unlucky").err
    assert cells()["unlucky"].searches[1].settings["lr"] == 0.003


def test_a_row_that_ran_before_its_rival_is_marked_until_it_has_run_again(two_rows):
    two_rows("--models", "unlucky")
    assert "has not tried the winning settings of lucky" in two_rows("--models", "lucky").out
    assert "has not tried" not in two_rows("--models", "unlucky").out
    assert cells()["unlucky"].searches[0].settings["lr"] == 0.003


def test_a_row_does_not_wait_for_a_rival_that_has_failed(two_rows, scored_by):
    scored_by(lambda task: Outcome(error="broken") if task.settings["activation"] == "elu" else 70)
    assert two_rows("--models", "lucky,unlucky").status == 1 and list(cells()) == ["lucky"]


@pytest.mark.parametrize(
    ("on_the_split", "kept", "note"),
    [
        ([34, 79], 79, "1 of its final fits stalled"),
        ([34, 40, 36], 40, "another seed; 1 stayed there"),
        ([72], 72, None),
    ],
)
def test_a_final_fit_that_stalls_is_started_again(run, scored_by, on_the_split, kept, note):
    left = list(on_the_split)
    scored_by(lambda task: left.pop(0) if task.split == 1 else 80)
    output = run("--models", "mlp", "--trials", 1).out
    assert [fit.val for fit in cells()["mlp"].fits] == [80, kept, 80] and not left
    assert note in output if note else "stalled" not in output
    assert "0 fits computed" in run("--models", "mlp", "--trials", 1).err


def test_a_trial_that_runs_out_of_memory_fails_alone(run):
    Path("greedy.py").write_text(
        "from harness.baselines.mlp import MLP\n"
        "class Greedy(MLP):\n"
        "    def forward(self, nodes):\n"
        "        if len(self.layers) == 4:\n"
        "            raise MemoryError\n"
        "        return super().forward(nodes)\n"
    )
    result = run("--models", "greedy.py:Greedy", "--trials", 3)
    assert result.status == 0 and "2 trials ran out of memory" in result.out


def test_a_folder_keeps_its_starts_and_refuses_others(run, cli):
    options = ["--models", "gcn", "--trials", 6]
    assert "began with its winners" in run(*options, "--starts", "heterophily").out
    before = scores()
    assert "0 fits computed" in run(*options).err and scores().equals(before)
    assert_one_line_error(run(*options, "--starts", "webkb"), "starts heterophily@")
    cli("report", "out", "--share", "shared")
    assert "--starts heterophily" in Path("shared/provenance.md").read_text()
    (joined,) = plan_request(Request(models=["sage"], from_results="shared")).cells
    assert joined.starts


@pytest.mark.parametrize(
    ("graph", "relative"), [("cora", "cora"), ("chameleon-filtered", "chameleon")]
)
def test_a_graph_with_rescaled_features_gets_no_start_from_its_relatives(
    cli, real, monkeypatch, graph, relative
):
    monkeypatch.setattr("harness.runner.starts.MOST_STARTS", 8)
    data = harness.load(real(graph).name)
    data.x = (data.x - data.x.mean(0)) / 3
    request = Request("heterophily", ["gcn"], [from_pyg("mine", data)], starts=["heterophily"])
    (cell,) = plan_request(request).cells
    assert len(cell.starts) >= 3 and relative not in cell.starts


def test_a_folder_of_release_0_2_resumes_with_its_own_search_and_starts(cli):
    """The fixture was written by that release, with --starts, and is never written again."""
    folder = shutil.copytree(FIXTURES / "release-0.2", "out")
    options = ["--datasets", ROOT / "examples" / "graph", "--out", folder, "--no-tracking"]
    for starts in ([], ["--starts", "heterophily"]):
        result = cli("run", "--suite", "out/suite.toml", *options, *starts)
        assert "0 fits computed" in result.err and "the staged search" in flat(result.out)
        assert scores().test.equals(scores(FIXTURES / "release-0.2").test)


def test_results_of_another_revision_of_the_search_are_neither_resumed_nor_merged(run, cli):
    run("--trials", 1)
    shutil.copytree("out", "other")
    manifest = json.loads(Path("out/run.json").read_text())
    manifest["protocol"]["search_revision"] += 1
    Path("out/run.json").write_text(json.dumps(manifest))
    assert_one_line_error(run("--trials", 1), "revision")
    assert_one_line_error(cli("merge", "out", "other", "--out", "both"), "search_revision")
    assert_one_line_error(cli("run", "--from", "out", "--out", "new"), "revision")
