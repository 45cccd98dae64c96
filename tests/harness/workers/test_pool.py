"""Models that hang or crash, in real worker processes."""

import math
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.fit.task import Outcome
from harness.workers.pool import Pool
from tests.helpers import assert_one_line_error, scores

pytestmark = pytest.mark.slow

MODELS = """
import ctypes
from harness.model import Model

class Endless(Model):
    def __init__(self, graph):
        while True:
            pass

class Crashing(Model):
    def __init__(self, graph):
        ctypes.string_at(0)
"""


def test_a_hang_and_a_crash_are_named_and_fail_only_their_cells(run, monkeypatch):
    monkeypatch.setattr("harness.workers.machine.Pool", Pool)
    monkeypatch.setattr("harness.workers.pool.ATTEMPTS", 1)
    monkeypatch.setattr("harness.running.scheduler.SLOW_FIT", 2)
    monkeypatch.setattr("harness.planning.rehearsals.Rehearsals.rehearsed", lambda _, row, *__: row)
    Path("own.py").write_text(MODELS)
    models = ["--models", "own.py:Endless,own.py:Crashing,mlp", "--trials", 1, "--splits", 1]
    result = run(*models, "--jobs", 1, "--max-fit-time", "6s")
    assert "warning: Endless on synthetic-mixed, split 0 has run for" in result.err
    assert "ran past --max-fit-time, 6 s" in result.err and "SIGSEGV" in result.err
    assert result.status == 1 and set(scores().model) == {"mlp"}


def test_a_device_without_our_kernels_is_refused(run):
    assert_one_line_error(run("--device", "meta"), "sparse products", "--device cpu")


class ScriptedWorker:
    """Stands in for a process with a card. A task is the list of its outcomes, one for each try."""

    made = []

    def __init__(self, device):
        self.device, self.busy_since, self.is_alive = device, math.inf, True
        self.made.append(self)

    def start(self, task):
        future = Future()
        future.set_result(task.outcomes.pop(0))
        return future

    def kill(self):
        self.is_alive = False


def outcomes_of(monkeypatch, *tasks):
    monkeypatch.setattr("harness.workers.pool._Worker", ScriptedWorker)
    monkeypatch.setattr(ScriptedWorker, "made", [])
    pool, found = Pool(2, devices=["cuda"]), []
    for task in tasks:
        pool.submit(SimpleNamespace(outcomes=task, key=str(id(task)), continues=None))
    while pool.running:
        found += [outcome for _, outcome in pool.finished(0)]
    return found


def test_a_worker_is_replaced_after_an_error_on_its_card(monkeypatch):
    outcomes_of(monkeypatch, [Outcome(error="device-side assert triggered")], [Outcome()])
    assert [worker.is_alive for worker in ScriptedWorker.made] == [False, True]


def test_a_fit_that_ran_out_of_a_shared_card_is_tried_once_alone(monkeypatch):
    full = Outcome(error="no room", out_of_memory=True)
    assert outcomes_of(monkeypatch, [full, Outcome()], [Outcome()]) == [Outcome()] * 2
    assert outcomes_of(monkeypatch, [full, full], [full, Outcome()]).count(full) == 1
    assert outcomes_of(monkeypatch, [full]) == [full]
