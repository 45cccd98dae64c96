"""We change or remove only what we wrote and nobody has edited."""

import shutil
from pathlib import Path

import pytest

from harness import owned_files
from tests.helpers import FIXTURES, assert_one_line_error


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def done(run):
    run("--trials", 1, "--splits", 1)


def test_share_keeps_a_users_files_and_refuses_edited_ones(done, cli):
    cli("report", "out", "--share", "paper")
    Path("paper/robustness.pdf").write_text("mine")
    assert cli("report", "out", "--share", "paper", "--decimals", 1).status == 0
    assert Path("paper/robustness.pdf").read_text() == "mine"
    with Path("paper/references.bib").open("a") as file:
        file.write("@misc{mine,}")
    before = contents("paper")
    assert_one_line_error(cli("report", "out", "--share", "paper"), "references.bib in paper")
    assert contents("paper") == before


def test_share_refuses_a_strangers_json_and_another_studys_snapshot(done, cli):
    Path("other").mkdir()
    Path("other/reference.json").write_text('[{"title": "not a snapshot"}]')
    Path("other/results.csv").write_text("mine")
    assert_one_line_error(cli("report", "out", "--share", "other"), "reference.json, results.csv")
    cli("report", FIXTURES / "snapshot-1", "--share", "study")
    assert_one_line_error(cli("report", "out", "--share", "study"), "another study")


def test_an_edited_table_stops_a_run_before_it_trains(done, run):
    Path("out/tables/accuracy.tex").write_text("mine")
    before = contents("out")
    assert_one_line_error(run("--trials", 2), "tables/accuracy.tex")
    assert contents("out") == before


def test_predict_replaces_its_own_file_and_no_other(done, cli):
    options = ["predict", "out", "--dataset", "synthetic-mixed", "--out"]
    assert [cli(*options, "p.csv", "--model", name).status for name in ("mlp", "gcn")] == [0, 0]
    Path("mine.csv").write_text("mine")
    assert_one_line_error(cli(*options, "mine.csv", "--model", "mlp"), "mine.csv")


def test_an_older_folders_tables_are_kept_aside(cli):
    folder = shutil.copytree(FIXTURES / "format-1", Path("old"))
    (folder / "tables").mkdir(exist_ok=True)
    (folder / "tables" / "accuracy.tex").write_text("perhaps edited")
    assert cli("report", folder).status == 0
    assert (folder / "before-upgrade-1/tables/accuracy.tex").read_text() == "perhaps edited"


@pytest.mark.parametrize("step", range(6))
def test_an_interrupted_write_leaves_whole_files_that_are_still_ours(tmp_path, monkeypatch, step):
    owned_files.write_owned(tmp_path, {"a": "old", "b": "old"})
    replace, steps = Path.replace, iter(range(99))

    def interrupted(path, target):
        if next(steps) == step:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        owned_files.write_owned(tmp_path, {"a": "new", "b": "new"})
    assert {(tmp_path / name).read_text() for name in "ab"} <= (
        {"old"} if step < 4 else {"old", "new"}
    )
    owned_files.write_owned(tmp_path, {"a": "third"}, obsolete=["b"])
    assert sorted(path.name for path in tmp_path.iterdir()) == [owned_files.LIST, "a"]


def test_merge_refuses_to_write_inside_a_source(done, cli):
    before = contents("out")
    assert_one_line_error(cli("merge", "out", "--out", "out/records/sub"), "inside")
    assert contents("out") == before
