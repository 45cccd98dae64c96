"""`run --starts`."""

from pathlib import Path

import pytest

from harness.results.read import load_results
from tests.helpers import assert_one_line_error, flat, scores

OPTIONS = ["--models", "sgc", "--trials", 8, "--splits", 1]


def trials_of(row, folder="out"):
    return load_results(Path(folder)).cells[row, "synthetic-mixed"].searches[0].trials


@pytest.fixture
def winner(run):
    run(*OPTIONS, "--datasets", "synthetic-structure", "--out", "earlier")
    return load_results(Path("earlier")).complete()[0].searches[0].settings


def test_an_earlier_runs_winners_come_before_the_list_and_the_folder_keeps_them(run, cli, winner):
    assert "also tried the winners of tiny" in flat(run(*OPTIONS, "--starts", "earlier").out)
    assert (trials_of("sgc")[1].stage, trials_of("sgc")[1].settings) == ("starts", winner)
    before = scores()
    assert "0 fits computed" in run(*OPTIONS).err and scores().equals(before)
    cli("report", "out", "--share", "shared")
    assert "--starts tiny" in Path("shared/provenance.md").read_text()


def test_winners_on_the_same_graph_are_left_out(run):
    run(*OPTIONS, "--out", "earlier")
    run(*OPTIONS, "--starts", "earlier")
    assert "starts" not in {trial.stage for trial in trials_of("sgc")}


def test_a_new_row_beside_a_snapshot_may_have_starts_and_is_marked(run, cli, winner):
    run(*OPTIONS, "--models", "mlp")
    options = ["run", "--from", "out", "--starts", "earlier", "--out", "new", "--no-tracking"]
    assert_one_line_error(cli(*options, "--models", "mlp,sgc"), "the snapshot has mlp")
    assert "also tried the winners" in flat(cli(*options, "--models", "sgc").out)
    assert trials_of("sgc", "new")[1].settings == winner


def test_without_lists_a_search_opens_with_a_covering_design(run):
    assert "a covering design" in flat(run(*OPTIONS, "--starts", "none").out)
    assert [trial.stage for trial in trials_of("sgc")] == ["declared", *["design"] * 7]
