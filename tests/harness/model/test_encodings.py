import numpy as np
import pytest
import torch
from scipy import linalg, sparse

from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors
from harness.model.graph import weighted
from harness.ops.links import binary_links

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
