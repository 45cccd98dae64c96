"""Mini-batches for token models: every node's tokens are made once, and read a batch at a time."""

import tempfile
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from harness.model.graph import Graph
from harness.ops.devices import card_bytes
from harness.ops.matrix import SparseMatrix

FULL_BATCH_UP_TO = 50_000
USUAL_BATCH = 2048
BYTES_IN_MEMORY = 2**26
ENTRIES_AT_ONCE = 2**24
# A process keeps the tables of several settings, and several processes share a card.
CARD_SHARE = 1 / 50

Tokenise = Callable[[Graph, Tensor], Tensor]


def batch_size_for(graph: Graph, batch_size: int) -> int | None:
    """Return the batch size, or None for full batches. At 0, the graph's size decides."""
    return batch_size or (USUAL_BATCH if graph.num_nodes > FULL_BATCH_UP_TO else None)


def batch_note(batch_size: int | None) -> str | None:
    if batch_size is None:
        return None
    return f"mini-batches of {batch_size} nodes, with any input dropout after aggregation"


def token_bytes(graph: Graph, one_token: float, tokens: int, batch_size: int | None) -> float:
    """Estimate memory from what one token a node would take in full batches."""
    if batch_size is None:
        return tokens * one_token
    inputs = 40.0 * graph.num_edges + 16.0 * graph.stored_features.nnz
    return inputs + tokens * one_token * min(1, batch_size / graph.num_nodes)


class TokenTable:
    """`tokenise(graph, x)`, a linear map from [nodes, k] to [tokens, nodes, k], of the features.

    A large table is mapped from a nameless temporary file, which goes when the process does. A
    card holds the table itself if there is room, so that a batch need not wait for a copy.
    """

    def __init__(self, graph: Graph, tokenise: Tokenise) -> None:
        graph, self.device = graph.uncached(), graph.device  # its shells are needed only here
        step = max(1, ENTRIES_AT_ONCE // graph.num_nodes)
        for start in range(0, graph.num_features, step):
            tokens = tokenise(graph, _columns(graph, start, step)).transpose(0, 1)
            if start == 0:
                table = _allocate(*tokens.shape[:2], graph.num_features)
            table[:, :, start : start + step] = tokens.cpu().numpy()
        self._rows = torch.from_numpy(table)
        if table.nbytes <= CARD_SHARE * (card_bytes(self.device) or 0):
            self._rows = self._rows.to(self.device)

    def __deepcopy__(self, memo: object) -> "TokenTable":
        return self  # `take` gives copies already

    def take(self, nodes: Tensor) -> Tensor:
        """The tokens of `nodes`, as [tokens, nodes, features]."""
        rows = self._rows[nodes.to(self._rows.device)]
        return rows.to(self.device).transpose(0, 1).contiguous()


def _columns(graph: Graph, start: int, count: int) -> Tensor:
    x = graph.x
    if not isinstance(x, SparseMatrix):
        return x[:, start : start + count].contiguous()
    wanted = torch.arange(start, min(start + count, x.shape[1]), device=graph.device)
    return x.T.take(wanted).to_dense().T.contiguous()


def _allocate(*shape: int) -> np.ndarray:
    size = 4 * int(np.prod(shape))
    if size <= BYTES_IN_MEMORY:
        return np.empty(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        # Written out first: a full disk then raises an error, where a mapped write would crash.
        for _ in range(0, size, BYTES_IN_MEMORY):
            file.write(bytes(BYTES_IN_MEMORY))
        file.flush()
        return np.asarray(np.memmap(file, np.float32, shape=shape))
