"""Each fault strikes a real run, with real workers."""

import os
import random
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.helpers import TINY, finish, scores, start, wait_for_fits

KILLS = 20


def launch(folder, *options, **process):
    arguments = ["--suite", TINY, "--trials", 12, "--splits", 10, "--jobs", 1, "--out", folder]
    return start("-m", "harness", "run", *arguments, *options, start_new_session=True, **process)


def fits(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("records/fits/*.json")}


def assert_all_end(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(running, processes)):
        assert time.monotonic() < deadline, "a worker was left behind"
        time.sleep(0.05)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """Run with two jobs, and the others with one, which must not matter either."""
    folder = tmp_path_factory.mktemp("undisturbed")
    finish(launch(folder, "--jobs", 2, "--no-tracking"))
    return folder


def assert_resumes(folder, undisturbed, *options):
    finished = fits(folder)
    output = finish(launch(folder, *options))
    assert finished.items() <= fits(folder).items()
    pd.testing.assert_frame_equal(scores(folder), scores(undisturbed))
    assert (folder / "settings.json").read_text() == (undisturbed / "settings.json").read_text()
    return output


def test_sigkill_at_twenty_seeded_moments(tmp_path, undisturbed):
    moments, finished = random.Random(0), {}
    counts = sorted(moments.sample(range(1, len(fits(undisturbed)) - 10), KILLS))
    for number, count in enumerate(counts):
        # Every fifth run tracks too, and is killed while it creates or fills the store.
        process = launch(tmp_path, *(["--no-tracking"] if number % 5 else []))
        workers = wait_for_fits(process, tmp_path, max(count, len(finished) + 1))
        time.sleep(moments.uniform(0, 0.02))
        process.kill()
        assert workers
        assert_all_end(workers)
        finish(process, -signal.SIGKILL)
        assert finished.items() <= fits(tmp_path).items()
        finished = fits(tmp_path)
    assert "warning" not in assert_resumes(tmp_path, undisturbed)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_leaves_a_partial_table_and_resumes(tmp_path, undisturbed, stop):
    process = launch(tmp_path, "--jobs", 2)
    workers = wait_for_fits(process, tmp_path, 15)
    os.killpg(process.pid, stop)  # a terminal or a batch scheduler signals the whole group
    output = finish(process, 128 + stop)
    assert "the same command resumes" in output and "Traceback" not in output
    assert_all_end(workers)
    assert "Partial results" in (tmp_path / "tables" / "accuracy.md").read_text()
    assert_resumes(tmp_path, undisturbed, "--no-tracking")


def test_a_killed_worker_is_replaced_and_a_second_run_is_refused(tmp_path, undisturbed):
    process = launch(tmp_path, "--no-tracking")
    children = wait_for_fits(process, tmp_path, 5)
    process.send_signal(signal.SIGSTOP)  # so that it is still running when the second one starts
    try:
        assert "another run is using" in finish(launch(tmp_path), 2)
        max(children, key=lambda child: child.memory_info().rss).kill()
    finally:
        process.send_signal(signal.SIGCONT)
    finish(process)
    assert_all_end(children)
    pd.testing.assert_frame_equal(scores(tmp_path), scores(undisturbed))


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_explained_and_loses_nothing(tmp_path, undisturbed):
    process = launch(tmp_path, "--no-tracking")
    workers = wait_for_fits(process, tmp_path, 15)
    # From here on the system cuts every write short, as it does on a full disk.
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
    output = finish(process, 2)
    assert "the disk is full" in output and "Traceback" not in output
    assert_all_end(workers)
    assert "damaged" not in assert_resumes(tmp_path, undisturbed, "--no-tracking")


def test_truncated_records_are_named_and_made_again(tmp_path, undisturbed):
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    first, second = sorted(tmp_path.glob("records/probabilities/*"))[:2]
    record = tmp_path / "records" / "fits" / f"{first.stem}.json"
    for path in (record, second, tmp_path / "run.json"):
        os.truncate(path, 40)
    assert f"{record} is damaged" in finish(start("-m", "harness", "report", tmp_path), 1)
    output = finish(launch(tmp_path, "--no-tracking"))
    assert "2 fits computed" in output and f"{second} was damaged" in output
    pd.testing.assert_frame_equal(scores(tmp_path), scores(undisturbed))
