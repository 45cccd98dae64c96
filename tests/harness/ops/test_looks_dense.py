"""A wrapped module gets sparse features that must act as the dense tensor would."""

import pytest
import torch
from torch.nn import functional as F
from torch_geometric.nn import GINConv, SAGEConv

from benchmarks.wrapped import MODULES
from harness.model import PyGModel
from harness.ops.looks_dense import LooksDense
from tests.helpers import NODES, assert_same_function


def wrap(network, graph, **members):
    return type("Wrapped", (PyGModel,), {"build": lambda *_: network, **members})(graph)


@pytest.mark.parametrize("name", MODULES)
def test_outputs_and_gradients_equal_the_plain_modules(graph, name):
    network = MODULES[name](30, 3).eval()
    plain = network(graph.dense_x, graph.edge_index)[NODES]
    assert_same_function(wrap(network, graph)(NODES), plain, network.parameters())


@pytest.mark.parametrize("name", MODULES)
def test_the_usual_modules_never_need_the_dense_tensor(graph, name, monkeypatch):
    monkeypatch.setattr(LooksDense, "_as_dense", None)
    assert wrap(MODULES[name](30, 3), graph).train()(NODES).shape == (len(NODES), 3)


@pytest.mark.parametrize("inplace", [False, True])
def test_dropout_drops_its_share_and_the_product_uses_what_is_left(graph, inplace):
    x, weight = LooksDense.of(graph.x), torch.randn(3, 30, requires_grad=True)
    dropped = F.dropout(x, 0.25, inplace=inplace)
    product, dense = F.linear(dropped, weight), dropped + 0
    assert_same_function(product, F.linear(dense, weight), [weight])
    kept = dense != 0
    torch.testing.assert_close(dense[kept], graph.dense_x[kept] / 0.75)
    assert kept.sum() / len(graph.x.values) == pytest.approx(0.75, abs=0.1)
    assert torch.equal(x, dense if inplace else graph.dense_x)


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda context, x: 2 * x)


def changed_through_a_view(x):
    x[:5].zero_()
    return x @ torch.ones(30, 2)


OPERATIONS = {
    "index": lambda x: x[NODES],
    "cat": lambda x: torch.cat([x, x], dim=1),
    "on the right": lambda x: torch.ones(2, 40) @ x,
    "transpose": lambda x: x.T @ x,
    "vector": lambda x: x @ torch.ones(30),
    "double": lambda x: F.linear(x.double(), torch.ones(2, 30).double()),
    "normalise": F.normalize,
    "numpy": lambda x: torch.tensor(x.numpy()),
    "data": lambda x: x.data.clone(),
    "sparse": lambda x: x.to_sparse().to_dense(),
    "own function": Doubled.apply,
    "in place": changed_through_a_view,
    "all dropped": lambda x: F.dropout(x, 1.0),
    "gradient": lambda x: torch.autograd.grad((x.requires_grad_() ** 2).sum(), x)[0],
    "compiled": lambda x: torch.jit.trace(torch.relu, torch.ones(2))(x),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_any_other_operation_falls_back_to_the_dense_tensor(graph, operation):
    torch.testing.assert_close(operation(LooksDense.of(graph.x)), operation(graph.dense_x.clone()))


@pytest.mark.parametrize(("option", "kind"), [(True, LooksDense), (False, torch.Tensor)])
def test_it_can_be_turned_off(graph, option, kind):
    network, seen = torch.nn.Linear(30, 3), []
    network.register_forward_pre_hook(lambda _, inputs: seen.append(type(inputs[0])))
    wrap(network, graph, sparse_features=option)(NODES)
    assert seen == [kind]


@pytest.mark.parametrize("aggregation", ["mean", "sum", "max"])
def test_aggregating_first_gives_the_plain_gradients_also_after_dropout(graph, aggregation):
    layers = [SAGEConv(30, 4, aggregation), GINConv(torch.nn.Linear(30, 4), 0.3, train_eps=True)]
    for layer in layers:
        x = F.dropout(LooksDense.of(graph.x), 0.3)
        found = layer(x, graph.edge_index)
        assert_same_function(found, layer(x.clone(), graph.edge_index), layer.parameters())
