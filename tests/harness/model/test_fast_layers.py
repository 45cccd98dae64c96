"""Each fast building block against a dense, torch or PyG equivalent."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn
from torch.func import functional_call
from torch_geometric.data import Data
from torch_geometric.transforms import AddRandomWalkPE

from harness.baselines.layers.blocks import blocks_of
from harness.model import Graph, SparseMatrix, dropout, encodings, take_rows
from harness.model.hops import distances_among
from harness.model.tokens import TokenLayer
from harness.ops.edges import aggregate, edge_products, edge_softmax
from harness.ops.links import binary_links
from harness.ops.matrix import as_matrix
from tests.helpers import NODES, assert_same_function, breadth_first_distances, dense_links


def test_sparse_product_and_row_slices(graph):
    values = torch.randn(len(graph.x.values), requires_grad=True)
    weight = torch.randn(30, 5, requires_grad=True)
    matrix = graph.x.with_values(values)
    plain = (matrix.to_dense() @ weight)[NODES]
    assert_same_function(take_rows(matrix, NODES) @ weight, plain, [values, weight])


def test_only_constant_dense_matrices_keep_their_slices():
    constant, rows = as_matrix(sparse.csr_array(np.ones((4, 4))), "cpu"), torch.tensor([2, 0])
    assert take_rows(constant, rows) is take_rows(constant, rows.clone())
    changing = torch.zeros(4, 4)
    take_rows(changing, rows)
    assert take_rows(changing.add_(1), rows).equal(take_rows(constant, rows))


def test_a_kept_slice_is_not_served_for_indices_changed_in_place(graph):
    nodes = NODES.clone()
    take_rows(graph.x, nodes)
    nodes += 1
    assert torch.equal(take_rows(graph.x, nodes).to_dense(), graph.dense_x[nodes])


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.83])
def test_dropout_keeps_the_mean_and_follows_the_seed(rate):
    x = torch.ones(501, 401)
    dropped = dropout(x, rate, training=True)
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert dropped.max() == pytest.approx(1 / (1 - rate))
    assert not torch.equal(dropped, dropout(x, rate, training=True))
    torch.manual_seed(0)
    assert torch.equal(dropped, dropout(x, rate, training=True))
    assert dropout(x, rate, training=False) is x


def test_sparse_dropout_has_the_gradient_of_its_own_mask(graph):
    weight = torch.randn(30, 4, requires_grad=True)
    dropped = dropout(graph.x, 0.5, training=True)
    assert isinstance(dropped, SparseMatrix) and (dropped.values == 0).any()
    assert_same_function(dropped @ weight, dropped.to_dense() @ weight, [weight])


@pytest.mark.parametrize("scale", [1, 60])
def test_edge_attention_equals_masked_dense_attention(graph, scale):
    query, key, value = inputs = [torch.randn(40, 2, 5, requires_grad=True) for _ in range(3)]
    view = graph.view(edges="outgoing")
    pattern, linked = view.adjacency().pattern, dense_links(view) > 0
    weights = edge_softmax(pattern, scale * edge_products(pattern, query, key))
    scores = scale * torch.einsum("ihd,jhd->hij", query, key)
    dense = scores.masked_fill(~linked, -1e9).softmax(-1) * linked
    plain = torch.einsum("hij,jhd->ihd", dense, value)
    assert_same_function(aggregate(pattern, weights, value), plain, inputs)


@pytest.mark.parametrize("first_only", [False, True])
@pytest.mark.parametrize("width", [12, 48])
def test_token_layer_equals_torchs_encoder_layer(width, first_only):
    layer = TokenLayer(width, 3, 0.5).eval()
    names = {
        "norm1": "attention_norm",
        "norm2": "feed_norm",
        "self_attn.out_proj": "mix",
        "linear1": "expand",
        "linear2": "shrink",
    }
    own, weights = dict(layer.named_parameters()), {}
    for kind in ("weight", "bias"):
        weights |= {f"{theirs}.{kind}": own[f"{ours}.{kind}"] for theirs, ours in names.items()}
        parts = [own[f"{part}.{kind}"] for part in ("query", "key", "value")]
        weights[f"self_attn.in_proj_{kind}"] = torch.cat(parts)
    tokens = torch.randn(4, 9, width, requires_grad=True)
    theirs = nn.TransformerEncoderLayer(width, 3, 2 * width, norm_first=True).eval()
    plain = functional_call(theirs, weights, tokens)[: 1 if first_only else None]
    assert_same_function(layer(tokens, first_only), plain, [tokens, *layer.parameters()])


def test_distances_equal_a_breadth_first_search(graph):
    view = graph.view(edges="outgoing")
    expected = breadth_first_distances(dense_links(view))[NODES][:, NODES]
    expected[(expected < 0) | (expected > 2)] = 3
    assert torch.equal(distances_among(view, NODES, 2).long(), expected)


def test_blocks_recover_cliques_whatever_the_node_order():
    clique = np.random.default_rng(0).permutation(60) % 4
    links = binary_links(*np.nonzero(clique[:, None] == clique), 60)
    blocks = blocks_of(Graph(sparse.csr_array((60, 1)), links, 2), 15)
    assert all(len(set(clique[part])) == 1 for part in blocks.members.view(4, 15).numpy())


@pytest.mark.parametrize("dense_up_to", [1000, 15])
def test_laplacian_vectors_are_the_smoothest_non_trivial_ones(graph, monkeypatch, dense_up_to):
    monkeypatch.setattr(encodings, "DENSE_SOLVER_UP_TO", dense_up_to)
    links = dense_links(graph).double()
    scale = links.sum(1).clamp(min=1).rsqrt()
    laplacian = torch.diag(links.sum(1).sign()) - scale[:, None] * links * scale
    values = torch.linalg.eigvalsh(laplacian)
    vectors = encodings.laplacian_eigenvectors(graph, 6).double()
    expected = vectors * values[values > 1e-9][:6]
    torch.testing.assert_close(laplacian @ vectors, expected, atol=1e-5, rtol=0)
    torch.testing.assert_close(vectors.T @ vectors, torch.eye(6).double(), atol=1e-5, rtol=0)
    again = Graph(graph.stored_features, graph.stored_links, 3)
    assert torch.equal(encodings.laplacian_eigenvectors(again, 6).double(), vectors)


def test_return_probabilities_equal_pygs(graph):
    data = AddRandomWalkPE(5, "walk")(Data(edge_index=graph.edge_index, num_nodes=40))
    torch.testing.assert_close(encodings.return_probabilities(graph, 5), data.walk)


def test_an_input_is_computed_once_and_leaves_the_random_stream_alone(graph):
    calls = []

    def compute(_):
        calls.append(torch.rand(1))

    before = torch.get_rng_state()
    graph.cached(compute)
    graph.view(features="row").cached(compute)
    assert len(calls) == 1 and torch.equal(before, torch.get_rng_state())
    graph.view(edges="incoming").cached(compute)
    assert len(calls) == 2


def test_outgoing_edges_make_a_node_hear_from_those_it_links_to():
    graph = Graph(sparse.csr_array((2, 1)), binary_links(np.array([0]), np.array([1]), 2), 2)
    assert graph.view(edges="outgoing").edge_index.tolist() == [[1], [0]]
    assert graph.view(edges="incoming").edge_index.tolist() == [[0], [1]]
