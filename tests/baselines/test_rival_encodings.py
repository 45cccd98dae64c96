"""Each encoding's mechanism, and that each kind wins on the graph that needs it."""

import numpy as np
import pytest
import torch
from scipy import sparse

import harness
from harness.model import Graph
from harness.ops.links import binary_links
from harness.plugins.find import find_encoding
from tests.golden import connected_graph
from tests.helpers import NODES, affine, assert_same_function, dense_links, make, normalised


def test_llpe_filters_the_stretched_spectrum_by_chebyshev_polynomials():
    graph = connected_graph()
    encoding = find_encoding("llpe")(graph, order=6, width=4, sparsity=2.0)
    laplacian = torch.eye(graph.num_nodes) - normalised(dense_links(graph), self_loops=False)
    values, vectors = torch.linalg.eigh(laplacian.double())
    vectors = vectors * vectors.gather(0, vectors.abs().argmax(0, keepdim=True)).sign()

    def stretched(x):
        return 2 * (x - x.amin(0)) / (x.amax(0) - x.amin(0)) - 1

    angles = stretched(values).clamp(-1, 1).acos()[:, None] * torch.arange(6)
    filters, vectors = angles.cos().float() @ encoding.weight, stretched(vectors).float()
    assert_same_function(encoding(), (vectors - vectors.mean(0)) @ filters, [encoding.weight], 2e-3)
    assert encoding.penalty().item() == pytest.approx(
        2 * (filters.abs().sum() + filters.norm()).item() / 60, rel=1e-3
    )


def test_llpe_declines_a_large_graph_at_once():
    graph = Graph(sparse.eye_array(13_000, format="csr"), sparse.csr_array((13_000, 13_000)), 2)
    assert "12,000 nodes" in find_encoding("llpe").declines(graph, {})


def test_signnet_ignores_signs_and_nothing_else():
    encoding = find_encoding("signnet")(connected_graph(), count=4, depth=2)
    vectors, expected = encoding.vectors, encoding()
    encoding.vectors = vectors * torch.tensor([1, -1, -1, 1])
    torch.testing.assert_close(encoding(), expected)
    encoding.vectors = vectors.abs()
    assert not torch.allclose(encoding(), expected, atol=1e-4)


def test_degree_bins_double_in_width():
    hubs = np.repeat([0, 1, 2], [1, 3, 4])
    graph = Graph(sparse.eye_array(12, format="csr"), binary_links(hubs, np.arange(3, 11), 12), 2)
    assert find_encoding("degree")(graph)().argmax(1)[[11, 0, 1, 2]].tolist() == [0, 1, 2, 3]


def test_random_walk_standardises_the_return_chances():
    graph = connected_graph()
    walk = dense_links(graph) / dense_links(graph).sum(1, keepdim=True)
    chances = torch.stack([walk.matrix_power(steps).diag() for steps in (2, 3, 4)], dim=1)
    found = find_encoding("random-walk")(graph, steps=4)()
    torch.testing.assert_close(
        found[:, 1:], (chances - chances.mean(0)) / chances.std(0), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("basis", ["monomial", "chebyshev"])
def test_polyformers_tokens_are_the_terms_of_its_basis(graph, basis):
    model, links = make("polyformer", graph, hops=3, basis=basis), dense_links(graph)
    if basis == "monomial":
        terms = [normalised(links).matrix_power(power) for power in range(4)]
    else:
        x, one = -normalised(links, self_loops=False), torch.eye(len(links))
        terms = [one, x, 2 * x @ x - one, 4 * x @ x @ x - 3 * x]
    plain = affine(model.project, torch.stack(terms) @ graph.dense_x)[:, NODES]
    assert_same_function(model.tokens(NODES), plain, model.project.parameters())


def test_polyformer_attends_by_tanh_with_a_falling_weight_for_each_hop(graph):
    block, tokens = (
        make("polyformer", graph, hops=2, width=4, falloff=2.0).blocks[0],
        torch.randn(3, 5, 4),
    )
    mixed, plain = block.token_out(block.token_in(tokens).relu()), torch.zeros(3, 5, 4)
    for head, columns in enumerate([slice(0, 2), slice(2, 4)]):
        for i, j in np.ndindex(3, 3):
            product = (block.query(mixed[i]) * block.key(mixed[j]))[:, columns].sum(1, keepdim=True)
            weight = (product / 2**0.5).tanh() * block.key_weights[head, j] / (j + 1) ** 2
            plain[i, :, columns] += weight * tokens[j, :, columns]
    assert_same_function(block.attend(tokens), plain, [block.key_weights, block.query.weight])


def validation_scores(dataset, model, encodings):
    options = {"suite": "encodings-control", "splits": 1, "quiet": True}
    return harness.run(model, dataset, encodings=encodings, **options).set_index("encoding").val


def test_a_node_encoding_wins_where_only_structure_decides(cli):
    found = validation_scores("synthetic-structure", "mlp", ["none", "random", "laplacian", "llpe"])
    assert found[["none", "random"]].max() < 45 and found[["laplacian", "llpe"]].min() > 70


def test_a_token_encoding_wins_where_only_the_hop_decides(cli):
    found = validation_scores("synthetic-hops", "mpformer", ["none", "heterpos"])
    assert found["none"] < 60 and found["heterpos"] > 80
