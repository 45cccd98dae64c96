"""What earlier releases stored. Each fixture was written by its release, and never is again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.results import migrate
from harness.results.records import Cell
from tests.helpers import FIXTURES, ROOT, assert_one_line_error, flat, scores

GRAPH = ROOT / "examples" / "graph"
SEARCHES = {
    "format-1": "TPE with early dropping over the first release's spaces",
    "release-0.2": "the staged search over laptop-sized spaces",
    "release-0.3": "the joint search",
    "release-0.4": "settings from other graphs (first those of suite) and then Optuna's TPE",
}
FITS = ["model", "split", "val", "test", "epochs"]


@pytest.fixture(params=SEARCHES)
def release(request, cli):
    shutil.copytree(FIXTURES / request.param, "old")
    return request.param


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_every_reader_opens_it_and_leaves_its_records_as_they_are(cli, release):
    before, stored = contents("old/records"), scores(FIXTURES / release)[FITS]
    assert SEARCHES[release] in flat(cli("report", "old").out)
    assert cli("merge", "old", "--out", "merged").status == 0
    assert cli("report", "old", "--share", "shared").status == 0
    for folder in ("old", "merged", "shared"):
        pd.testing.assert_frame_equal(scores(folder)[FITS], stored)
    assert "run --suite" not in Path("shared/provenance.md").read_text()
    rows = stored.model.iloc[[0, -1]].tolist()
    assert cli("compare", "old", *rows).status == 0
    assert "Degree" in cli("explain", "old", *rows, "--datasets", GRAPH).out
    assert len(harness.predict("old", rows[0], "graph")) == 45
    assert contents("old/records") == before


def test_a_run_in_it_is_refused_and_changes_nothing(run, release):
    before = contents("old")
    assert_one_line_error(run("--out", "old", "--datasets", GRAPH), "another --out", "--from")
    assert contents("old") == before


def test_nothing_is_trained_beside_it(cli, release):
    refused = cli("run", "--from", "old", "--datasets", GRAPH, "--out", "new", "--no-tracking")
    assert_one_line_error(refused, "earlier release", "leave out --from")
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("fixture", "model"),
    [
        *(("0.3", x) for x in ("sage", "graphormer", "boosted-trees", "polyformer", "gps")),
        *(("0.4", x) for x in ("gcn", "boosted-trees", "polyformer", "gps")),
    ],
)
def test_kept_weights_of_a_model_that_was_since_corrected_predict_as_they_did(cli, fixture, model):
    shutil.copytree(FIXTURES / f"release-{fixture}", "old")
    before = contents("old")
    stored, again = (harness.predict("old", model, "graph", new, split=0) for new in (None, GRAPH))
    np.testing.assert_allclose(again.filter(like="p_"), stored.filter(like="p_"), atol=1e-5)
    assert contents("old") == before


def test_weights_of_an_encoding_that_ignored_edge_weights_do_not_pass_for_todays():
    assert migrate.identity("laplacian@1", uses_edge_weights=False) == "laplacian@2"
    assert migrate.identity("laplacian@1", uses_edge_weights=True) == "laplacian@1"


def test_a_row_with_an_encoding_that_mpformer_no_longer_has_is_refused_by_name(cli):
    old = shutil.copytree(FIXTURES / "release-0.2", "old")
    options = ["predict", old, "--model", "laplacian", "--dataset", GRAPH]
    assert cli(*options).status == 0
    assert "no longer has its own encoding" in cli(*options, "--graph", GRAPH).err


def test_a_cell_keeps_the_footnotes_of_its_retired_search():
    stored = json.loads(min((FIXTURES / "release-0.3/records/cells").iterdir()).read_text())
    stored["studies"][0] |= {"stalled": [0, 1], "still_stalled": [1]}
    cell = Cell.model_validate(stored)
    assert cell.notes[0].startswith("2 of its final fits stalled") and "1 stayed" in cell.notes[0]
    assert Cell.model_validate_json(cell.model_dump_json()) == cell


def test_a_suite_that_chooses_a_search_is_told_what_to_do(run):
    Path("old.toml").write_text('search = "staged"')
    assert_one_line_error(run("--suite", "old.toml"), "remove `search`")
