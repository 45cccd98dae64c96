import copy
import math
import pickle
import subprocess
import sys

import pytest
import torch
from torch_geometric.data import Data

from heterpos import HeterPos, MPformer, Tree2Token, theory
from tests.helpers import NODES, assert_same_function, breadth_first_distances, dense_links, make


@pytest.fixture
def data(graph):
    stored = graph.view(edges="incoming").edge_index
    repeats_and_loop = torch.cat([stored[:, :3], torch.tensor([[4], [4]])], dim=1)
    return Data(x=graph.dense_x, edge_index=torch.cat([stored, repeats_and_loop], dim=1))


def weigh(members, aggregation):
    rows, columns = members.sum(1, keepdim=True).clamp(min=1), members.sum(0).clamp(min=1)
    return members / {"sum": 1, "mean": rows, "symmetric": (rows * columns).sqrt()}[aggregation]


@pytest.mark.parametrize("edges", ["undirected", "outgoing", "incoming"])
@pytest.mark.parametrize("aggregation", ["mean", "sum", "symmetric"])
def test_tokens_equal_a_breadth_first_search(data, edges, aggregation):
    links = torch.zeros(40, 40)
    links[data.edge_index[0], data.edge_index[1]] = 1
    links = {"outgoing": links, "incoming": links.T, "undirected": links + links.T}[edges]
    distances = breadth_first_distances(links)
    expected = [weigh((distances == hop).float(), aggregation) @ data.x for hop in range(5)]
    tokens = Tree2Token(4, aggregation, edges=edges)(data)
    torch.testing.assert_close(tokens, torch.stack(expected, dim=1))
    assert not tokens[37:, 1:].any(), "isolated nodes have empty shells"


def test_powers_count_walks(data, graph):
    links = dense_links(graph)
    tokens = Tree2Token(2, "sum", "powers")(data)
    torch.testing.assert_close(tokens[:, 2], links @ links @ data.x)


@pytest.mark.parametrize(
    ("frequencies", "expected"),
    [
        # w_1 = 2 / 10000, so the angles are 2 · (1000, 2500) · 0.0002 = (0.4, 1).
        ("paper", [1000.389418, 2501.080605]),
        # w_1 = 10000^(-1/2) = 0.01, so the angles are (20, 50).
        ("transformer", [1000.912945, 2501.929932]),
    ],
)
def test_equation_18_against_values_worked_by_hand(frequencies, expected):
    encoding = HeterPos(width=2, hops=1, c=2.0, frequencies=frequencies)
    weight = torch.zeros(2, 6, 2)
    weight[0, 2, 0] = weight[0, 5, 1] = 1  # z_0 = (sin a_0, cos a_1)
    weight[1, 0, 0] = weight[1, 2, 0] = weight[1, 1, 1] = 1  # z_1 = (x_0 + sin a_0,
    weight[1, 5, 1] = 2  # x_1 + 2 cos a_1)
    encoding.weight.data = weight
    encoded = encoding(torch.tensor([[[math.pi / 12, math.pi / 2], [1000, 2500]]]))
    torch.testing.assert_close(encoded[0], torch.tensor([[0.5, -1], expected]), atol=5e-4, rtol=0)


def test_equation_19_is_similarity_plus_a_function_of_the_difference():
    encoding, tokens = HeterPos(8, 2, c=1.7, frequencies="transformer"), torch.randn(3, 5, 8)
    expanded = encoding.expand(tokens)
    similarity, difference = theory.score_terms(encoding, tokens)
    torch.testing.assert_close((expanded[0] * expanded).sum(-1), similarity + difference)
    by_formula = (1.7 * (tokens[0] - tokens[2] * 10000 ** (-2 / 8))).cos().sum(-1)
    torch.testing.assert_close(difference[2], by_formula)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"depth": 3, "heads": 4, "readout": "attention", "edges": "outgoing", "start": "identity"},
        {"readout": "concat", "shells": "powers", "hops": 3},
        {"readout": "mean", "heads": 1, "hops": 0, "encoding": "none"},
    ],
)
def test_node_order_does_not_matter(data, options):
    model, order = MPformer(30, 3, 16, **options).eval(), torch.randperm(40)
    shuffled = Data(x=data.x[order], edge_index=order.argsort()[data.edge_index])
    torch.testing.assert_close(model(shuffled), model(data)[order], atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("depth", [1, 2])
def test_fast_path_equals_dense_tokens_through_every_row(graph, depth):
    model = make("mpformer", graph, depth=depth, c=3.0)
    network, distances = model.network, breadth_first_distances(dense_links(graph))
    encoded = []
    for hop in range(3):
        token = weigh((distances == hop).float(), "mean") @ graph.dense_x
        x = token @ network.project.weight + network.project.bias
        angle = 3.0 * x * math.exp(-hop * math.log(10000 / 16))
        encoded.append(torch.cat([x, angle.sin(), angle.cos()], 1) @ network.position.weight[hop])
    tokens = torch.stack(encoded)
    for layer in network.encoder.layers:
        tokens = layer(tokens)
    plain = network.encoder.classify(network.encoder.norm(tokens[0]))
    assert_same_function(model(NODES), plain[NODES], model.parameters())


def test_every_encoding_changes_the_same_backbone(data):
    outputs, backbones = [], []
    for name in ["none", "heterpos"]:
        torch.manual_seed(0)
        model = MPformer(30, 3, 16, encoding=name).eval()
        outputs.append(model(data).flatten())
        backbones.append(model.encoder.classify.weight)
    assert torch.pdist(torch.stack(outputs)).min() > 1e-3
    assert all(torch.equal(backbones[0], other) for other in backbones)


def test_masks_edits_and_feature_gradients_on_a_data_object(data):
    model = MPformer(30, 3, 16).eval()
    before, mask = model(data), torch.arange(40) % 3 == 0
    torch.testing.assert_close(model(data, mask), before[mask])
    torch.testing.assert_close(pickle.loads(pickle.dumps(model))(data), before)
    edited = copy.deepcopy(data)
    model(edited)
    edited.x *= 2
    assert not torch.allclose(model(edited), before)
    edited.x.requires_grad_()
    model(edited).square().sum().backward()
    assert edited.x.grad.any()


@pytest.mark.parametrize(
    "options", [{"readout": "first"}, {"heads": 3}, {"hops": -1}, {"depth": 0}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MPformer(4, 2, 16, **options)


@pytest.mark.slow
def test_the_library_imports_no_tuning_or_tracking():
    code = "import sys, heterpos; sys.exit(bool({'mlflow', 'optuna', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_bounds_against_values_worked_by_hand():
    norms = theory.Norms(token=2, value=1, value_21=8, query_key_21=4, width=2, samples=5, length=3)
    assert norms.plain_covering() == pytest.approx(2**2 * (4 + 4) ** 3 * math.log(30))
    assert norms.encoded_covering(2) == pytest.approx(8**2 * (4 + 16) ** 3 * math.log(10))
    assert norms.encoded_covering() == pytest.approx(16 * (4 + 32 ** (2 / 3)) ** 3 * math.log(10))
    assert theory.rademacher(25, 100, math.e / 2) == pytest.approx(1.0)
    assert theory.rademacher(1e9, 100, 3.0) == 3.0


def test_norms_are_read_from_the_weights(graph):
    layer = make("mpformer", graph, width=4, heads=1).network.encoder.layers[0]
    layer.value.weight.data = torch.diag(torch.tensor([3.0, 1, 1, 0]))
    layer.query.weight.data, layer.key.weight.data = torch.eye(4), 5 * torch.eye(4)
    norms = theory.measure_norms(layer, torch.ones(3, 7, 4))
    assert norms == theory.Norms(2, 3, 5, 10, width=4, samples=7, length=3)


def test_the_penalty_is_the_squared_norm_of_the_position_weights(graph):
    model = make("mpformer", graph, position_penalty=0.5)
    weight = model.network.position.weight
    torch.testing.assert_close(torch.autograd.grad(model.penalty(), weight)[0], weight)
    assert make("mpformer", graph).penalty() == 0


def test_diagnostics_share_out_all_attention(graph):
    found = make("mpformer", graph).diagnostics(NODES)
    assert sum(found[f"attention_hop{hop}"] for hop in range(3)) == pytest.approx(1)
    assert found["difference_hop0"] == pytest.approx(16)
