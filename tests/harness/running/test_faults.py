"""Each fault strikes a real run, with real workers. Resuming needs none, so it is done here."""

import json
import multiprocessing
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

from harness.results.read import load_results
from tests.helpers import (
    TINY,
    WITHOUT_FIGURES,
    assert_one_line_error,
    finish,
    scores,
    start,
    wait_for_fits,
)

pytestmark = pytest.mark.slow

KILLS = 20


def command(folder, *options):
    sizes = ["--trials", 4, "--splits", 10, "--jobs", 1]
    return ["run", "--suite", TINY, *sizes, "--out", folder, *options]


def launch(folder, *options, program=WITHOUT_FIGURES):
    return start(*program, *command(folder, *options), start_new_session=True)


def fits(folder):
    paths = Path(folder).glob("records/fits/*.json")
    return {path.name: json.loads(path.read_text()) for path in paths}


def assert_kept(before, after):
    """A fit that was made again would have taken another time. One may have trained on."""
    for name, fit in before.items():
        progress = [(x["epochs"], x.get("length"), x.get("paused_at")) for x in (fit, after[name])]
        assert progress[1][0] >= progress[0][0]
        assert progress[0] != progress[1] or fit["seconds"] == after[name]["seconds"], name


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
    """Run with two jobs, and most others with one, which must not matter either."""
    folder = tmp_path_factory.mktemp("undisturbed")
    finish(launch(folder, "--jobs", 2, "--no-tracking"))
    return folder


@pytest.fixture
def assert_resumes(cli, tmp_path, undisturbed):
    def resume(*options):
        finished = fits(tmp_path)
        result = cli(*command(tmp_path, *options))
        assert result.status == 0
        assert_kept(finished, fits(tmp_path))
        pd.testing.assert_frame_equal(scores(tmp_path), scores(undisturbed))
        settings = [(each / "settings.json").read_text() for each in (tmp_path, undisturbed)]
        assert settings[0] == settings[1]
        return result.err

    return resume


def test_sigkill_ends_the_workers_and_leaves_a_store_that_can_be_filled(tmp_path, assert_resumes):
    process = launch(tmp_path)
    workers = wait_for_fits(process, tmp_path, 5)
    process.kill()
    assert workers
    assert_all_end(workers)
    finish(process, -signal.SIGKILL)
    assert "warning" not in assert_resumes()


def test_sigkill_at_twenty_seeded_moments(cli, tmp_path, undisturbed, assert_resumes):
    moments, finished = random.Random(0), {}
    counts = sorted(moments.sample(range(1, len(fits(undisturbed)) - 25), KILLS))
    cli(*command("warm", "--trials", 1, "--splits", 1))  # so that no fork imports or compiles
    for number, count in enumerate(counts):
        # Every fifth run tracks too, and is killed while it creates or fills the store.
        arguments = command(tmp_path, *(["--no-tracking"] if number % 5 else []))
        # A fork, since a new Python takes many seconds to load torch.
        process = multiprocessing.get_context("fork").Process(target=cli, args=arguments)
        process.start()
        while len(list(tmp_path.glob("records/fits/*.json"))) < max(count, len(finished) + 1):
            assert process.is_alive()
            time.sleep(0.003)
        time.sleep(moments.uniform(0, 0.02))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert_kept(finished, fits(tmp_path))
        finished = fits(tmp_path)
    assert "warning" not in assert_resumes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_leaves_a_partial_table_and_resumes(tmp_path, assert_resumes, stop):
    if stop == signal.SIGINT:
        process = launch(tmp_path, "--jobs", 2, program=("-m", "harness"))
    else:
        process = launch(tmp_path, "--no-tracking")
    workers = wait_for_fits(process, tmp_path, 15)
    os.killpg(process.pid, stop)  # a terminal or a batch scheduler signals the whole group
    output = finish(process, 128 + stop)
    assert "the same command resumes" in output and "Traceback" not in output
    assert_all_end(workers)
    assert "Partial results" in (tmp_path / "tables" / "accuracy.md").read_text()
    assert_resumes("--no-tracking")


def test_a_killed_worker_is_replaced_and_a_second_run_is_refused(cli, tmp_path, undisturbed):
    process = launch(tmp_path, "--no-tracking")
    children = wait_for_fits(process, tmp_path, 5)
    process.send_signal(signal.SIGSTOP)  # so that it is still running when the second one starts
    try:
        assert_one_line_error(cli(*command(tmp_path)), "another run is using")
        max(children, key=lambda child: child.memory_info().rss).kill()
    finally:
        process.send_signal(signal.SIGCONT)
    finish(process)
    assert_all_end(children)
    pd.testing.assert_frame_equal(scores(tmp_path), scores(undisturbed))


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_explained_and_loses_nothing(tmp_path, assert_resumes):
    process = launch(tmp_path, "--no-tracking")
    workers = wait_for_fits(process, tmp_path, 15)
    # From here on the system cuts every write short, as it does on a full disk.
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
    output = finish(process, 2)
    assert "the disk is full" in output and "Traceback" not in output
    assert_all_end(workers)
    assert "damaged" not in assert_resumes("--no-tracking")


def test_truncated_records_are_named_and_made_again(cli, tmp_path, undisturbed):
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    results = load_results(tmp_path)
    first, second = (
        results.layout.predictions(x.finals[0]) for x in results.complete()[0].searches[:2]
    )
    record = tmp_path / "records" / "fits" / f"{first.stem}.json"
    for path in (record, second, tmp_path / "run.json"):
        os.truncate(path, 40)
    report = cli("report", tmp_path)
    assert report.status == 1 and f"{record} is damaged" in report.out + report.err
    output = cli(*command(tmp_path, "--no-tracking")).err
    assert "2 fits computed" in output and f"{second} was damaged" in output
    pd.testing.assert_frame_equal(scores(tmp_path), scores(undisturbed))
