"""Where a search's opening list comes from."""

from pathlib import Path

import pytest

import harness
from harness.data.catalog import kin
from harness.data.own.pyg import from_pyg
from harness.planning.starts import our_evaluations
from harness.results.read import load_results
from tests.helpers import ROOT, assert_one_line_error, flat, planned, scores


def list_for(model, dataset, **options):
    (cell,) = planned("heterophily", [model], [dataset], **options)
    return cell.opening_list


def trials_by_row():
    return {cell.row: cell.searches[0].trials for cell in load_results(Path("out")).complete()}


@pytest.mark.parametrize("dataset", ["cornell-fixed", "chameleon-filtered", "amherst41"])
def test_a_list_is_the_same_whatever_scored_well_on_the_graph_or_a_relative(
    cli, real, monkeypatch, dataset
):
    listed, stored = list_for("gcn", real(dataset).name), our_evaluations().model_copy(deep=True)
    assert len(listed) >= 9
    assert not [graph for each in listed for graph in each.origins if kin(graph) == kin(dataset)]
    for each in stored.models["gcn"]:
        each.scores |= {g: -score for g, score in each.scores.items() if kin(g) == kin(dataset)}
    assert stored != our_evaluations()
    monkeypatch.setattr("harness.planning.starts.our_evaluations", lambda: stored)
    assert list_for("gcn", dataset) == listed


def test_a_graph_is_known_under_another_name_and_with_rescaled_features(cli, real):
    data = harness.load(real("chameleon-filtered").name)
    data.x = (data.x - data.x.mean(0)) / 3
    assert list_for("gcn", from_pyg("mine", data)) == list_for("gcn", "chameleon-filtered")


def test_an_own_model_takes_the_listed_settings_that_it_has_by_name(cli):
    listed = list_for(f"{ROOT}/examples/my_model.py:MyNet", "synthetic-mixed")
    assert len(listed) >= 9 and all({"lr", "weight_decay"} <= set(e.settings) for e in listed)


def test_rows_of_one_backbone_open_alike(run):
    run("--models", "mpformer", "--encodings", "none,heterpos", "--trials", 5, "--splits", 1)
    none, heterpos = ([trial.settings for trial in each] for each in trials_by_row().values())
    assert all(ours.items() < theirs.items() for ours, theirs in zip(none, heterpos, strict=True))


def test_an_earlier_runs_winners_come_before_our_list(run, real):
    options = ["--models", "sgc", "--trials", 12, "--splits", 1]
    run(*options, "--datasets", real("texas").name, "--out", "earlier")
    (search,) = load_results(Path("earlier")).complete()[0].searches
    run(*options, "--starts", "earlier")
    opening = [(trial.settings["lr"], trial.settings["hops"]) for trial in trials_by_row()["sgc"]]
    assert (search.settings["lr"], search.settings["hops"]) in opening[:2]


def test_a_folder_keeps_its_starts_and_refuses_others(run, cli):
    assert "first those of heterophily" in flat(run("--starts", "heterophily").out)
    before = scores()
    assert "0 fits computed" in run().err and scores().equals(before)
    assert_one_line_error(run("--starts", "transformers"), "starts heterophily@")
    cli("report", "out", "--share", "shared")
    assert "--starts heterophily" in Path("shared/provenance.md").read_text()
    (joined,) = planned(None, ["sage"], from_results="shared")
    assert joined.opening_list == list_for("sage", "synthetic-mixed", starts=["heterophily"])
    assert joined.opening_list != list_for("sage", "synthetic-mixed")


def test_without_lists_a_search_opens_with_a_covering_design(run):
    assert "a covering design" in flat(run("--starts", "none").out)
    assert [trial.stage for trial in trials_by_row()["gcn"]] == ["declared", "design", "design"]
