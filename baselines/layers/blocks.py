"""Blocks of nodes, within which all-pairs attention is affordable on a large graph."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from harness.model import Graph
from harness.model.space import Screening
from harness.ops.devices import card_bytes, is_host
from harness.ops.partition import block_order

Reach = Literal["auto", "exact", "blocks"]

EXACT_UP_TO = 3000
# On graphs of these sizes a search screens its trials in blocks, and tries its winner exactly.
SCREENED_SIZES = range(1001, 8001)
# A card stores the scores. This is what a pair of nodes takes at most in the laptop spaces.
BYTES_A_PAIR = 128
CARD_SHARE = 1 / 8


def block_size_for(graph: Graph, attention: Reach, block_size: int) -> int:
    """`auto` is exact where a CPU has the time for it, or a card the memory."""
    exact = attention == "exact"
    if attention == "auto":
        room = CARD_SHARE * (card_bytes(graph.device) or 0)
        exact = graph.num_nodes <= EXACT_UP_TO or BYTES_A_PAIR * graph.num_nodes**2 <= room
    return graph.num_nodes if exact else min(block_size, graph.num_nodes)


def screening_in_blocks(nodes: int, settings: Mapping[str, Any]) -> Screening | None:
    if settings["attention"] != "auto" or nodes not in SCREENED_SIZES:
        return None
    return Screening(cheap={"attention": "blocks"}, exact={"attention": "exact"})


def score_bytes(graph: Graph, settings: Mapping[str, Any]) -> float:
    """The memory of the attention scores. A CPU makes them a piece at a time."""
    if is_host(graph.device):
        return 0.0
    size = block_size_for(graph, settings["attention"], settings["block_size"])
    return 4.0 * graph.num_nodes * size * settings["heads"] * (settings["depth"] + 3)


class Blocks:
    """A partition into blocks of equal size, padded at the end. Build it with `blocks_of`.

    Blocks follow the edges, unless they are `random`, for a model that must not see the graph.
    """

    def __init__(self, graph: Graph, size: int, random: bool) -> None:
        self.kind = "random" if random else "graph-aware"
        self.count = math.ceil(graph.num_nodes / size)
        self.size = math.ceil(graph.num_nodes / self.count)
        self.padding = self.count * self.size - graph.num_nodes
        if self.count == 1:
            order = list(range(graph.num_nodes))
        elif random:
            order = np.random.RandomState(0).permutation(graph.num_nodes).tolist()
        else:
            order = block_order(graph.links, self.size)
        self.members = torch.tensor(order + order[-1:] * self.padding, device=graph.device)
        self.slots = self.members[: graph.num_nodes].argsort()

    def arrange(self, x: Tensor) -> Tensor:
        """The rows block by block, with the padding."""
        return x if self.count == 1 else x.index_select(0, self.members)

    def split(self, x: Tensor, heads: int) -> Tensor:
        """From [nodes, width] to [heads, blocks, size, width / heads]."""
        return self.arrange(x).view(self.count, -1, heads, x.shape[1] // heads).permute(2, 0, 1, 3)

    def join(self, x: Tensor) -> Tensor:
        """The inverse of `split`."""
        x = x.permute(1, 2, 0, 3).flatten(2).flatten(0, 1)
        return x if self.count == 1 else x.index_select(0, self.slots)

    def real_slots(self) -> Tensor:
        """False at the padding, as [blocks, size]."""
        slots = torch.arange(len(self.members), device=self.members.device)
        return (slots < len(self.slots)).view(self.count, self.size)

    def approximation(self) -> str | None:
        return None if self.count == 1 else f"attention within {self.kind} blocks, not exact"


def blocks_of(graph: Graph, size: int, random: bool = False) -> Blocks:
    return graph.view(edges="undirected").cached(Blocks, size, random)
