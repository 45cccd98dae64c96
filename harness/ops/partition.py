"""Orders nodes so that each run of them is a block with few edges to the rest."""

import heapq

import numpy as np
from scipy import sparse


def block_order(links: sparse.csr_array, size: int) -> list[int]:
    """Fill each block by adding the node with the largest share of its edges inside it."""
    offsets, columns = links.indptr, links.indices
    degrees = np.diff(offsets).tolist()
    seeds = iter(np.argsort(np.diff(offsets), kind="stable")[::-1].tolist())
    placed = [False] * len(degrees)
    order: list[int] = []
    inside: dict[int, int] = {}
    frontier: list[tuple[float, int]] = []
    while len(order) < len(degrees):
        node = heapq.heappop(frontier)[1] if frontier else next(seeds)
        if placed[node]:
            continue
        placed[node] = True
        order.append(node)
        if len(order) % size == 0:
            inside, frontier = {}, []
            continue
        for neighbour in columns[offsets[node] : offsets[node + 1]].tolist():
            if not placed[neighbour]:
                inside[neighbour] = inside.get(neighbour, 0) + 1
                heapq.heappush(frontier, (-inside[neighbour] / degrees[neighbour], neighbour))
    return order
