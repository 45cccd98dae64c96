"""The iteration of label propagation, which Correct and Smooth runs twice."""

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.model import Graph, Training
from harness.model.walks import walk


def known_labels(graph: Graph, training: Training) -> Tensor:
    return F.one_hot(training.labels, graph.num_classes).float()


def spread(
    graph: Graph, start: Tensor, alpha: float, steps: int, hops: int = 1, lowest: float = 0.0
) -> Tensor:
    """Z' = alpha S^hops Z + (1 - alpha) start, kept between `lowest` and 1."""
    adjacency, z = graph.adjacency("symmetric", edge_weights=True), start
    for _ in range(steps):
        z = torch.lerp(start, walk(adjacency, z, hops, None), alpha).clamp(lowest, 1)
    return z
