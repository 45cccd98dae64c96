"""Models that hang or crash, in real worker processes."""

from pathlib import Path

from harness.workers.pool import Pool
from tests.helpers import assert_one_line_error, scores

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
    monkeypatch.setattr("harness.runner.scheduler.SLOW_FIT", 2)
    monkeypatch.setattr("harness.runner.rehearsals.Rehearsals.rehearsed", lambda _, row, *__: row)
    Path("own.py").write_text(MODELS)
    models = ["--models", "own.py:Endless,own.py:Crashing,mlp", "--trials", 1, "--splits", 1]
    result = run(*models, "--jobs", 1, "--max-fit-time", "6s")
    assert "warning: Endless on synthetic-mixed, final fit on split 0 has run for" in result.err
    assert "ran past --max-fit-time, 6 s" in result.err and "SIGSEGV" in result.err
    assert result.status == 1 and set(scores().model) == {"mlp"}


def test_a_device_without_our_kernels_is_refused(run):
    assert_one_line_error(run("--device", "meta"), "sparse products", "--device cpu")
