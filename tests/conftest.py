import gc
import os
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import sparse

from harness.cli.main import main
from harness.data import practice
from harness.data.load import load_dataset
from harness.fit import paused
from harness.fit.execute import execute
from harness.fit.process import prepare_torch
from harness.model import Graph
from harness.ops.links import binary_links
from tests.helpers import TINY

prepare_torch()
gc.set_threshold(100_000)  # as the command line has it
all_graphs = cache(practice.practice_graphs)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def brief_practice(monkeypatch, tmp_path):
    """A user's model practises for a few epochs on two graphs, and shares nothing between tests."""

    def two_graphs(seed, tasks):
        return [each for each in all_graphs(seed, tuple(tasks)) if each.name in ("pages", "roads")]

    monkeypatch.setattr("harness.planning.practice.practice_graphs", two_graphs)
    monkeypatch.setattr("harness.planning.practice.MAX_EPOCHS", 3)
    monkeypatch.setattr("harness.planning.practice.cache_folder", lambda: tmp_path / "cache")
    paused.forget_all()


@pytest.fixture
def graph():
    """Directed and sparse, with two components, three isolated nodes and a featureless one."""
    random = np.random.default_rng(0)
    edges = np.vstack([random.integers(0, 25, (60, 2)), random.integers(25, 37, (20, 2))])
    features = random.random((40, 30)) * (random.random((40, 30)) < 0.2)
    features[5] = 0
    return Graph(sparse.csr_array(features, dtype=np.float32), binary_links(*edges.T, 40), 3)


class InlinePool:
    """Stands in for worker processes, which take seconds to start, where a test needs none."""

    def __init__(self, jobs, fit_seconds, devices):
        self.jobs, self.tasks = jobs, []

    @property
    def running(self):
        return len(self.tasks)

    def accepts(self, task):
        return True

    def submit(self, task):
        self.tasks.append(task)

    def finished(self, timeout):
        task = self.tasks.pop(0)
        yield task, execute(task)

    def close(self):
        pass


class InlineSandbox:
    def call(self, seconds, if_slow, function, *arguments):
        return function(*arguments)

    def close(self):
        pass


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path, request):
    """Calls the command line in this process, from an empty folder."""
    monkeypatch.setattr("harness.workers.machine.Pool", InlinePool)
    monkeypatch.setattr("harness.planning.rehearsals.Sandbox", InlineSandbox)
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr("harness.reports.build._figures_and_page", lambda *_: {})
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main(list(map(str, arguments)))
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call


@pytest.fixture
def run(cli):
    """A tiny untracked run into ./out. Later options replace earlier ones."""
    return lambda *options: cli("run", "--suite", TINY, "--out", "out", "--no-tracking", *options)


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Loads a real dataset from the mirror or the cache. Tests never contact the upstream host."""

    def load(name):
        if os.environ.get("HARNESS_MIRROR"):
            return load_dataset(name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HARNESS_MIRROR", str(tmp_path_factory.mktemp("no-mirror")))
            try:
                return load_dataset(name)
            except ValueError as error:
                if "cannot read" not in str(error):
                    raise
                pytest.skip("real data is neither cached nor in HARNESS_MIRROR")

    return load
