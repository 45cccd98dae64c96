import pytest

from benchmarks import deep
from benchmarks.epochs import RIVALS, make_epoch, settings_for
from harness.data.load import load_dataset
from harness.fit.methods import count_parameters
from harness.plugins.find import find_model
from harness.plugins.settings import build, view_for
from tests.helpers import NODES, make


def size(module):
    return sum(p.numel() for p in module.parameters() if p.requires_grad)


@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.slow
def test_a_plain_script_is_as_large_as_our_model_and_trains(graph, name):
    settings = settings_for(name, "texas")
    plain = RIVALS[name]["plain"](view_for(graph, settings), settings)
    assert size(plain) == pytest.approx(size(build(find_model(name), graph, settings)), rel=0.03)
    epoch = make_epoch(name, "plain", load_dataset("synthetic-homophilous"), settings)
    losses = [epoch() for _ in range(10)]
    assert min(losses[1:]) < losses[0]


@pytest.mark.parametrize("name", deep.LAYERS)
def test_a_deep_script_has_as_many_weights_as_our_model(name, graph):
    ours = make(name, graph, **deep.DEEP, **(deep.OF_GAT if name == "gat" else {}))
    for careful in (False, True):
        script = deep.DeepPyG(name, graph, careful)
        assert script(NODES).shape == ours(NODES).shape
        assert count_parameters(script) == count_parameters(ours)
