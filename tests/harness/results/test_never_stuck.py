"""A damaged list of files or a full disk never leaves a folder that cannot be used."""

import errno
import os
import shutil
from pathlib import Path

from harness.owned_files import LIST
from tests.helpers import assert_one_line_error


def test_a_damaged_list_of_files_is_made_again_and_no_edit_is_lost(run, cli):
    run("--models", "mlp", "--trials", 1)
    Path("out", LIST).write_text('{"format": 1, "fi')
    Path("out/tables/accuracy.tex").write_text("mine")
    assert run("--models", "sgc", "--trials", 1).status == cli("report", "out").status == 0
    assert Path("out/before-upgrade-1/tables/accuracy.tex").read_text() == "mine"


def test_a_merge_on_a_full_disk_says_so_and_can_be_repeated(run, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run("--models", "mlp", "--trials", 1)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", full)
        assert_one_line_error(cli("merge", "out", "--out", "merged"), "the disk is full")
    assert cli("merge", "out", "--out", "merged").status == 0


def test_a_resumed_run_removes_what_a_killed_one_left_half_written(run):
    run("--models", "mlp", "--trials", 1)
    left = [Path("out/records/.a.json.999999999.partial"), Path("out/.b.tex.999999999.new")]
    kept = [Path("out/.notes.new"), Path(f"out/.c.csv.{os.getpid()}.new")]
    for path in left + kept:
        path.touch()
    run("--models", "mlp", "--trials", 1)
    assert [path.exists() for path in left + kept] == [False, False, True, True]
