from pathlib import Path

import pandas as pd

from harness.results.read import load_results
from harness.studies.suite import load_suite
from tests.helpers import assert_one_line_error, scores


def test_raising_repeats_resumes_and_each_has_its_own_search_and_seeds(run):
    shared = run("--selection", "shared", "--out", "shared")
    assert "search's luck is not counted" in " ".join(shared.out.split())
    assert "luck is not" not in " ".join(run().out.split())
    first = scores()
    result = run("--repeats", 2)
    assert scores().query("repeat == 0").reset_index(drop=True).equals(first)
    assert scores().groupby("model").seed.nunique().tolist() == [6, 6]
    searches = load_results(Path("out")).complete()[0].searches
    assert searches[0].trials[1].scores != searches[3].trials[1].scores
    assert "luck is not" not in " ".join(result.out.split())
    assert "0 fits computed" in run().err and len(scores()) == 12  # the folder keeps its repeats
    assert "0 fits computed" in run("--repeats", 1).err and scores().equals(first)


def test_chosen_models_can_have_more_repeats_than_their_table(run, cli):
    run()
    assert "3 repeats." in run("--repeats", 3, "--models", "gcn").out
    assert "0 fits computed" in run().err
    assert scores().groupby("model").size().to_dict() == {"gcn": 9, "mlp": 3}
    cli("report", "out", "--share", "shared")
    assert load_suite("shared/whole-study.toml").row("gcn").repeats == 3
    assert cli("compare", "shared", "gcn", "mlp").status == 0


def test_further_repeats_of_a_snapshots_row_are_those_of_a_fresh_run(run, cli):
    run("--repeats", 2, "--out", "fresh")
    run()
    cli("report", "out", "--share", "shared")
    options = ["--models", "gcn", "--repeats", 2, "--out", "joined", "--no-tracking"]
    assert cli("run", "--from", "shared", *options).status == 0
    joined, fresh = (scores(each).query("model == 'gcn'").test for each in ("joined", "fresh"))
    assert joined.tolist() == fresh.tolist() and len(scores("joined")) == 9


def test_repeats_survive_sharing_joining_and_predicting(run, cli):
    run("--repeats", 2)
    cli("report", "out", "--share", "shared")
    assert "repeats = 2" in Path("shared/provenance.md").read_text()
    cli("run", "--from", "shared", "--models", "gcn", "--out", "joined", "--no-tracking")
    pd.testing.assert_series_equal(scores("joined").test, scores().test)
    predict = ["predict", "out", "--model", "gcn", "--dataset", "synthetic-mixed", "--split"]
    assert cli(*predict, 2).status == 0
    assert_one_line_error(cli(*predict, 3), "no split 3")
