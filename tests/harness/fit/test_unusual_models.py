"""What torch's own training loop would do for a model, ours does too."""

import pytest
import torch
from torch import nn
from torch_geometric.nn import GCNConv
from torch_geometric.nn import Linear as LazyLinear

import harness
from harness.errors import headline
from harness.fit import memory
from harness.fit.training import _adam
from harness.model import Linear, Model, PyGModel
from harness.plugins.settings import build, pin
from tests.helpers import TINY

PARAMETERS = {
    "sliced": lambda: torch.randn(6, 6)[:, :3],
    "transposed": lambda: torch.randn(3, 6).T,
    "complex": lambda: torch.randn(6, 3, dtype=torch.cfloat),
    "double": lambda: torch.randn(6, 3, dtype=torch.double),
}


@pytest.mark.parametrize("make", PARAMETERS.values(), ids=PARAMETERS)
def test_adam_equals_torchs_on_any_parameter_and_follows_a_changed_rate(make):
    ours = nn.Parameter(make())
    theirs = nn.Parameter(ours.detach().contiguous().clone())
    groups = [{"params": [ours]}], [{"params": [theirs]}]
    optimisers = _adam(groups[0], 0.1, 0.01), torch.optim.Adam(groups[1], 0.1, weight_decay=0.01)
    for weight, (group,), optimiser in zip((ours, theirs), groups, optimisers, strict=True):
        for step in range(6):
            group["lr"] = 0.1 / (1 + step)
            (weight * torch.arange(18).view(6, 3) - 1).abs().square().sum().backward()
            optimiser.step()
            optimiser.zero_grad()
    torch.testing.assert_close(ours, theirs)


def test_a_constructor_that_names_a_common_setting_is_given_its_value(graph):
    class OwnRate(PyGModel):
        def build(self, features, classes, lr=0.01):
            self.lr = lr
            return GCNConv(features, classes)

    assert build(OwnRate, graph, pin(OwnRate, {"lr": 0.5}, "row")).lr == 0.5


class UnusedLazyLayer(PyGModel):
    def build(self, features, classes):
        self.unused = LazyLinear(-1, classes)
        return GCNConv(-1, classes)


class SparseEmbedding(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.table = nn.Embedding(graph.num_nodes, graph.num_classes, sparse=True)

    def forward(self, nodes):
        return self.table(nodes)


@pytest.mark.parametrize("model", [UnusedLazyLayer, SparseEmbedding])
def test_it_trains(cli, model):
    assert set(harness.run(model, suite=TINY, trials=1, quiet=True).state) == {"complete"}


def test_a_footnote_keeps_an_errors_type_and_first_line():
    trace = 'Traceback:\n  File "a.py", line 1, in f\n    f()\nKeyError: first\nsecond\nthird'
    assert headline(trace) == "KeyError: first"


def test_running_out_of_memory_gets_a_message(cli, run, monkeypatch):
    class Greedy(Model):
        def __init__(self, graph):
            super().__init__(graph)
            self.linear = Linear(2**25, 2**25)

    with pytest.warns(UserWarning, match="ran out of memory; lower --jobs"):
        harness.run(Greedy, suite=TINY, trials=1, quiet=True)
    monkeypatch.setattr("harness.planning.datasets.read_source", lambda *_: bytearray(2**60))
    result = run()
    assert result.status == 2 and "memory ran out" in result.err


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_control_groups_limit_counts(tmp_path, monkeypatch, membership, file):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000000\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.memory_limit() == 500_000
