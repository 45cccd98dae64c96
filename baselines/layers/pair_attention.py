"""Exact all-pairs attention with the bias of a row's pair encoding."""

import torch
from torch import Tensor
from torch.nn import functional as F

from harness.baselines.layers.attention_kernel import PADDING
from harness.baselines.layers.biased_attention import biased_attention
from harness.baselines.layers.blocks import Blocks, blocks_of
from harness.model import Graph, take_rows
from harness.model.pair_bias import PairBias
from harness.ops.kernels import has_kernels


class PairAttention:
    """Make one for each pass, so that the layers share the bias. Call it as `plain_attention`."""

    def __init__(self, graph: Graph, bias: PairBias) -> None:
        self.heads, channels = bias.weight.shape
        self._blocks: Blocks = blocks_of(graph, graph.num_nodes)
        # A few classes of pair, such as distances, are looked up inside the compiled kernel.
        self._codes = bias.codes if channels < PADDING and has_kernels(bias.weight) else None
        if self._codes is None:
            self._bias = bias()
        else:
            self._bias = F.pad(bias.by_channel(), (0, PADDING - channels))

    def __call__(self, nodes: Tensor | None, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if self._codes is not None:
            codes = self._codes[None]
            return biased_attention(self._blocks, codes, self._bias, nodes, query, key, value)
        query, key, value = (
            x.unflatten(1, (self.heads, -1)).transpose(0, 1)
            for x in (take_rows(query, nodes), key, value)
        )
        bias = self._bias if nodes is None else self._bias.index_select(1, nodes)
        scores = torch.baddbmm(bias, query, key.mT, alpha=query.shape[2] ** -0.5)
        return (scores.softmax(dim=2) @ value).transpose(0, 1).flatten(1)
