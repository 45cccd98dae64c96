"""The library's MPformer under what users do to any torch module."""

import pytest
import torch
from torch_geometric.data import Data

from heterpos import HeterPos, MPformer


@pytest.fixture
def data(graph):
    return Data(x=graph.dense_x, edge_index=graph.edge_index)


def penalty_gradient(model, data):
    parameters = list(model.parameters())
    first = torch.autograd.grad(model(data).square().sum(), parameters, create_graph=True)
    return parameters, sum(gradient.square().sum() for gradient in first)


def test_a_gradient_penalty_has_the_gradient_of_finite_differences(data):
    model = MPformer(30, 3, 8).eval()
    parameters, penalty = penalty_gradient(model, data)
    (single,) = torch.autograd.grad(penalty, parameters[0])
    model.double()
    direction, values = torch.randn_like(parameters[0]), []
    for step in (1e-6, -2e-6):
        parameters[0].data += step * direction
        values.append(penalty_gradient(model, data)[1].item())
    expected = (values[0] - values[1]) / 2e-6
    assert (single * direction).sum().item() == pytest.approx(expected, rel=2e-3)


def test_the_encoding_takes_torchs_function_transforms():
    encoding, tokens = HeterPos(8), torch.randn(2, 5, 3, 8)
    each = [encoding.encode(batch.transpose(0, 1)).transpose(0, 1) for batch in tokens]
    torch.testing.assert_close(torch.func.vmap(encoding)(tokens), torch.stack(each))


def test_autocast_stays_near_full_precision(data):
    model = MPformer(30, 3, 8).eval()
    with torch.autocast("cpu"):
        logits = model(data)
    logits.sum().backward()
    torch.testing.assert_close(logits.float(), model(data), atol=0.05, rtol=0.05)


def test_the_transpose_follows_learned_values(graph):
    matrix = graph.adjacency().with_values(torch.nn.Parameter(torch.ones(graph.num_edges)))
    for _ in range(2):
        assert torch.equal(matrix.T.to_dense(), matrix.to_dense().T)
        matrix.values.data += torch.rand(graph.num_edges)


def test_it_is_called_and_reset_as_pygs_models_are(data):
    model = MPformer(30, 3, 8, start="identity").eval()
    assert torch.equal(model(data.x, data.edge_index), model(data))
    assert torch.equal(model(x=data.x, edge_index=data.edge_index), model(data=data))
    for parameter in model.parameters():
        parameter.data.fill_(7)
    model.reset_parameters()
    assert all(parameter.abs().max() < 1.1 for parameter in model.parameters())
    assert model.position.weight[0].diagonal().min() > 0.9


def test_double_precision_works_on_a_graph_whose_shells_are_dense():
    edge_index = torch.randint(10, (2, 60))
    assert MPformer(4, 2).double()(torch.rand(10, 4).double(), edge_index).dtype == torch.float64
