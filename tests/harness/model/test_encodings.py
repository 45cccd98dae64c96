import time

import numpy as np
import pytest
import torch
from scipy import linalg, sparse

from harness.baselines.encodings.random_walk import RandomWalk
from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors, return_probabilities
from harness.model.graph import weighted
from harness.ops.links import binary_links
from harness.plugins.find import find_encoding
from tests.golden import connected_graph

SIDE = 34  # past the dense solver's limit
CELLS = np.arange(SIDE**2).reshape(SIDE, SIDE)
SHAPES = {
    "torus": (np.tile(CELLS.ravel(), 2), np.ravel([np.roll(CELLS, 1, axis) for axis in (0, 1)])),
    "hubs": (CELLS.ravel(), np.where(CELLS.ravel() < 20, 0, CELLS.ravel() % 20)),
}


@pytest.mark.parametrize("edges", SHAPES.values(), ids=SHAPES)
def test_repeated_eigenvalues_are_all_found_and_the_same_every_time(edges):
    graph = Graph(sparse.eye_array(CELLS.size, format="csr"), binary_links(*edges, CELLS.size), 2)
    vectors = laplacian_eigenvectors(graph, 12)
    assert torch.equal(vectors, laplacian_eigenvectors(graph.uncached(), 12))
    adjacency = weighted(graph.links, "symmetric").toarray()
    adjacency, vectors = adjacency.astype(float), vectors.double().numpy()
    found = np.diag(vectors.T @ adjacency @ vectors)
    np.testing.assert_allclose(found, linalg.eigvalsh(adjacency)[::-1][1:13], atol=1e-5)


def graph_of(sources, targets, nodes):
    return Graph(sparse.csr_array((nodes, 1)), binary_links(sources, targets, nodes), 2)


def test_a_long_path_gets_its_cosines_quickly():
    nodes = np.arange(30_000)
    started = time.process_time()
    vectors = laplacian_eigenvectors(graph_of(nodes[1:], nodes[:-1], len(nodes)), 4).numpy()
    assert time.process_time() - started < 10  # Lanczos alone takes many minutes
    cosines = np.cos(np.pi * np.outer(nodes, [1, 2, 3, 4]) / nodes[-1])
    np.testing.assert_allclose(abs(vectors.T @ cosines), np.eye(4) * 15_000**0.5, atol=0.1)


def test_shared_probes_come_close_to_the_exact_return_probabilities():
    graph = graph_of(*np.random.default_rng(0).integers(0, 1500, (2, 3000)), 1500)
    exact = return_probabilities(graph, 16)
    sketched = return_probabilities(graph, 16, probes=512)
    assert 0 < (sketched - exact).norm() < 0.05 * exact.norm()
    assert RandomWalk.approximation(graph, {"probes": 512})
    assert not RandomWalk.approximation(graph, {"probes": 1500})


@pytest.mark.parametrize("name", ["laplacian", "llpe", "signnet", "random-walk", "degree"])
def test_a_structural_encoding_uses_the_edges_weights_and_not_their_unit(name):
    graph = connected_graph()
    weights = graph.stored_links.astype(np.float32)
    weights.data = np.random.default_rng(0).lognormal(size=weights.nnz).astype(np.float32)

    def encoded(stored_weights):
        torch.manual_seed(0)
        return find_encoding(name)(graph.view(stored_weights=stored_weights).uncached())().float()

    assert (encoded(weights) - encoded(None)).abs().max() > 0.01
    torch.testing.assert_close(encoded(weights), encoded(4 * weights), atol=1e-3, rtol=1e-3)
