"""A real Dask scheduler and two workers on loopback, which cannot see the user's files."""

import json
import shutil
import socket
import time
from contextlib import ExitStack
from subprocess import DEVNULL

import pandas as pd
import pytest

from tests.helpers import (
    ROOT,
    TINY,
    WITHOUT_FIGURES,
    assert_one_line_error,
    finish,
    scores,
    start,
    wait_for_fits,
)

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

MODEL = """
from harness.model import Linear, Model
from beside import HALF

class Mine(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return HALF(self.linear(self.graph.x))[nodes]
"""


@pytest.fixture
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    common = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as stack:

        def dask(*arguments):
            process = start("-m", "dask", *arguments, *common, cwd=folder, stderr=DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", "scheduler.json")
        while not (folder / "scheduler.json").exists():
            assert scheduler.poll() is None
            time.sleep(0.1)
        time.sleep(0.2)
        address = json.loads((folder / "scheduler.json").read_text())["address"]
        workers = [dask("worker", address, "--no-nanny", "--nthreads", n) for n in (1, 2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, scheduler, workers


def test_scores_equal_a_local_runs_although_a_worker_is_killed(cluster, run, tmp_path):
    address, scheduler, workers = cluster
    (tmp_path / "mine.py").write_text(MODEL)
    (tmp_path / "beside.py").write_text("def HALF(x):\n    return x / 2\n")
    shutil.copytree(ROOT / "examples" / "graph", tmp_path / "graph")
    options = ["--models", "gcn,mine.py:Mine", "--datasets", "graph", "--trials", 5, "--splits", 10]
    command = [*WITHOUT_FIGURES, "run", "--suite", TINY, "--no-tracking", "--scheduler", address]

    process = start(*command, *options, "--out", "remote")
    wait_for_fits(process, "remote", 20)
    workers[0].kill()
    assert "Traceback" not in finish(process)
    run(*options)
    assert set(scores().model) == {"gcn", "Mine"}
    pd.testing.assert_frame_equal(scores("remote"), scores())

    process = start(*command, "--trials", 500, "--out", "cut-off")
    wait_for_fits(process, "cut-off", 3)
    scheduler.kill()
    output = finish(process, 2)
    assert "lost the Dask scheduler" in output and "Traceback" not in output


def test_an_absent_scheduler_is_named(run, monkeypatch):
    monkeypatch.setattr("harness.workers.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as silent:  # ours, and not listening
        silent.bind(("127.0.0.1", 0))
        result = run("--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert_one_line_error(result, "cannot reach a Dask scheduler")


def test_jobs_beside_a_scheduler_are_refused(run):
    assert_one_line_error(run("--scheduler", "tcp://127.0.0.1:0", "--jobs", 2), "leave out --jobs")
