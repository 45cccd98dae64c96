from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import assert_one_line_error, scores


def test_two_folders_join_into_one_that_equals_a_single_run_and_resumes(run, cli):
    run("--models", "mlp", "--out", "a")
    run("--models", "mlp,gcn", "--out", "b")
    run("--out", "whole")
    result = cli("merge", "a", "b", "--out", "out")
    assert result.status == 0 and "first folder: mlp on synthetic-mixed" in result.err
    pd.testing.assert_frame_equal(scores(), scores("whole"))
    assert "0 fits computed" in run().err
    assert cli("explain", "out", "gcn", "mlp").status == 0
    assert_one_line_error(cli("merge", "a", "b", "--out", "out"), "not empty")


def test_a_snapshots_cells_join_as_copies(run, cli):
    run("--models", "mlp", "--out", "a")
    run("--models", "gcn", "--out", "b")
    cli("report", "b", "--share", "shared")
    cli("merge", "a", "shared", "--out", "out")
    assert scores().groupby("model").origin.first().dropna().to_dict() == {"gcn": "copied"}


def test_a_snapshot_grows_in_place_and_equals_that_of_a_single_run(run, cli):
    run("--models", "mlp", "--out", "a")
    run("--models", "gcn", "--out", "b")
    cli("report", "a", "--share", "grown")
    assert cli("merge", "grown", "b", "--share", "grown").status == 0
    cli("merge", "a", "b", "--out", "whole")
    cli("report", "whole", "--share", "at-once/grown")
    for name in ("reference.json", "accuracy.tex", "provenance.md", "results.csv"):
        assert Path("grown", name).read_text() == Path("at-once/grown", name).read_text()
    assert_one_line_error(cli("merge", "grown", "b", "--share", "b"), "would overwrite")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["--seed", 1], "seed 0, not 1"),
        (["--trials", 2], "1 trials on synthetic-mixed, not 2"),
        (["--suite", "pinned.toml"], "other pinned settings of mlp"),
    ],
)
def test_another_protocol_is_refused_with_the_cause(run, cli, change, cause):
    Path("pinned.toml").write_text("extends = 'demo'\nmodel.mlp.settings.width = 8")
    common = ["--models", "mlp", "--trials", 1, "--splits", 1, "--datasets", "synthetic-mixed"]
    run(*common, "--out", "a")
    run(*common, *change, "--out", "b")
    assert_one_line_error(cli("merge", "a", "b", "--out", "out"), cause)
    assert not Path("out").exists()
