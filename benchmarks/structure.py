"""Times the structural encodings on generated graphs of two sizes, a factor of ten apart."""

import time

import numpy as np
from scipy import sparse

from harness.fit.process import prepare_torch
from harness.model import Graph
from harness.model.encodings import laplacian_eigenvectors, return_probabilities
from harness.ops.links import binary_links

SIZES, COLUMNS = (10_000, 100_000), 16


def graph_of(shape: str, nodes: int) -> Graph:
    """A path, or a graph with hubs and four edges a node."""
    ends = np.stack([np.arange(nodes - 1), np.arange(1, nodes)])
    if shape == "hubs":
        chances = np.arange(1, nodes + 1) ** -0.5
        ends = np.random.default_rng(0).choice(nodes, (2, 4 * nodes), p=chances / chances.sum())
    return Graph(sparse.csr_array((nodes, 1)), binary_links(ends[0], ends[1], nodes), 2)


def main() -> None:
    prepare_torch()
    for encode in (return_probabilities, laplacian_eigenvectors):
        for shape in ("path", "hubs"):
            seconds = []
            for nodes in SIZES:
                graph, started = graph_of(shape, nodes), time.process_time()
                encode(graph, COLUMNS)
                seconds.append(time.process_time() - started)
            small, large = seconds
            print(
                f"{encode.__name__}, {shape}: {small:.2f} s, {large:.2f} s ({large / small:.0f}x)"
            )


if __name__ == "__main__":
    main()
