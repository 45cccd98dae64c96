"""A user's module scores the same however it is wrapped, or is told why it cannot."""

import pytest
import torch
from torch import nn
from torch_geometric.nn import GCNConv

from harness.check.bench import SMALL_SPLIT, CheckFailed, awkward_graph
from harness.check.rehearsal import behaviour_of
from harness.model import PyGModel
from harness.model.pyg_arguments import inputs_of
from harness.plugins.pairs import Pair


class Net(nn.Module):
    def __init__(self, features, outputs, ending=lambda x: x, autocast=False):
        super().__init__()
        self.conv, self.out = GCNConv(features, 8), nn.Linear(8, outputs)
        self.ending, self.autocast = ending, autocast

    def forward(self, x, edge_index, edge_weight=None):
        hidden = self.conv(x, edge_index, edge_weight).relu()
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocast):
            return self.ending(self.out(hidden))


def rehearsed(**options):
    class Mine(PyGModel):
        def build(self, features, classes):
            return Net(features, classes, **options)

    pair = Pair(Mine)
    return behaviour_of(pair, pair.default_settings(), awkward_graph(), SMALL_SPLIT)


@pytest.mark.parametrize(
    ("ending", "name"),
    [
        (torch.relu, "relu"),
        (nn.ReLU(inplace=True), "relu"),
        (lambda x: x.sigmoid().squeeze(-1), "sigmoid"),
        (lambda x: x.relu().log_softmax(1), "relu"),
        (nn.Softmax(1), "softmax"),
    ],
)
def test_a_bounded_ending_fails_the_rehearsal(ending, name):
    with pytest.raises(CheckFailed, match=name):
        rehearsed(ending=ending)


def test_log_softmax_and_autocast_leave_the_losses():
    plain = rehearsed().numbers[:3]
    for options in ({"ending": nn.LogSoftmax(1)}, {"autocast": True}):
        assert rehearsed(**options).numbers[:3] == pytest.approx(plain, abs=0.02)


@pytest.mark.slow
def test_a_compiled_module_gets_the_same_inputs():
    compiled = torch.compile(Net(3, 2), backend="eager")
    assert inputs_of(compiled, True) == (["x", "edge_index", "edge_weight"], {})
