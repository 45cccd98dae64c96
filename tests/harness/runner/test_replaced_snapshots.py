"""A folder goes on with the snapshot that it began with, after a release has replaced it."""

from pathlib import Path

import pytest

from tests.helpers import ROOT, assert_one_line_error, flat, scores


@pytest.fixture
def publish(run, cli, monkeypatch):
    """Makes a run our snapshot `tiny`, and keeps any earlier one as `tiny-0.2`."""
    ours = Path("ours").resolve()
    monkeypatch.setattr("harness.results.snapshot.OURS", ours)

    def publish(search):
        if (ours / "tiny").exists():
            (ours / "tiny").rename(ours / "tiny-0.2")
        run("--search", search, "--out", search)
        assert cli("report", search, "--share", ours / "tiny").status == 0

    return publish


@pytest.mark.parametrize("name", ["tiny", "docs/results/tiny", "ours/tiny/reference.json"])
def test_a_joined_folder_resumes_and_grows_under_its_own_snapshot(publish, cli, name):
    join = ["run", "--from", name, "--no-tracking", "--models"]
    publish("staged")
    cli(*join, "sgc")
    before = scores("results/from-tiny")
    publish("joint")
    assert "0 fits computed" in cli(*join, "sgc").err
    assert scores("results/from-tiny").equals(before)
    grown = cli(*join, "sage")
    assert grown.status == 0 and "the staged search" in flat(grown.out)
    fresh = cli(*join, "sgc", "--out", "fresh")
    assert "the joint search" in flat(fresh.out)
    assert flat(grown.err).count("goes on with tiny-0.2") == 1 and "tiny-0.2" not in fresh.err


def test_a_replaced_snapshot_can_be_named_but_not_mixed_with_its_successor(publish, cli):
    publish("staged")
    publish("joint")
    join = ["run", "--no-tracking", "--models", "mlp", "--from"]
    assert "the staged search" in flat(cli(*join, "tiny-0.2", "--out", "old").out)
    cli(*join, "tiny")
    assert_one_line_error(cli(*join, "tiny-0.2"), "another protocol", "--out")


@pytest.mark.parametrize("search", ["staged", "joint"])
def test_a_folder_keeps_the_starts_of_the_replaced_snapshot(publish, run, search):
    options = ["--datasets", ROOT / "examples" / "graph", "--models", "gcn", "--trials", 6]
    options += ["--search", search, "--starts", "tiny"]
    publish("staged")
    assert "began with its winners" in flat(run(*options).out)
    publish("joint")
    resumed = flat(run(*options).err)
    assert "0 fits computed" in resumed and resumed.count("goes on with tiny-0.2") == 1
