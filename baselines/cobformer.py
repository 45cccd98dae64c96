"""CoBFormer: attention within and between blocks, trained jointly with a GCN (Xing et al. 2024)."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.layers.blocks import blocks_of
from harness.baselines.layers.convolution import Convolution
from harness.model import Choice, Graph, Linear, LogUniform, Model, Uniform, dropout, take_rows
from harness.model.layers import DenseLinear, require_whole_heads
from harness.model.space import WIDTHS
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout
from harness.targets import CLASSIFICATION

FEED_DROPOUT = 0.1


class CoBFormer(Model):
    """A GCN and a transformer learn from the labels, and on all other nodes from each other.

    `label_share` weighs the first loss against the second, whose logits are times `softening`.
    `output` says whose predictions count: the paper's CoB-G or its CoB-T.
    """

    revision = 1
    family = "Graph transformers"
    tasks = (CLASSIFICATION,)
    space = {
        "width": WIDTHS,
        "heads": Choice(1, 2, 4),
        "dropout": Uniform(0.0, 0.8),
        "label_share": Uniform(0.6, 1.0),
        "softening": Uniform(0.3, 0.9),
        "output": Choice("gcn", "transformer"),
    }
    full_space = {"block_size": Choice(16, 24, 32, 64, 128), "gcn_decay": LogUniform(1e-6, 1e-2)}
    defaults = {"features": "row"}

    def __init__(
        self,
        graph: Graph,
        width: int = 64,
        heads: int = 2,
        block_size: int = 32,
        dropout: float = 0.5,
        label_share: float = 0.8,
        softening: float = 0.5,
        output: Literal["gcn", "transformer"] = "transformer",
        gcn_decay: float | None = None,
    ) -> None:
        super().__init__(graph)
        require_whole_heads(width, heads)
        self.rate, self.output, self.gcn_decay = dropout, output, gcn_decay
        self.label_share, self.softening = label_share, softening
        sizes = (graph.num_features, width), (width, graph.num_classes)
        self.convolutions = nn.ModuleList(Convolution(graph, *size) for size in sizes)
        self.blocks = blocks_of(graph, block_size)
        self.project, self.classify = (Linear(*size) for size in sizes)
        self.within, self.between = Encoder(width, heads), Encoder(width, heads)
        self.fuse = DenseLinear(2 * width, width)

    def forward(self, nodes: Tensor) -> Tensor:
        return take_rows(self.gcn() if self.output == "gcn" else self.transformer(), nodes)

    def gcn(self) -> Tensor:
        first, second = self.convolutions
        return second(fused_dropout(first(self.graph.x), self.rate, self.training, relu=True))

    def transformer(self) -> Tensor:
        is_real, h = self.blocks.real_slots(), self.project(self.graph.x).relu()
        h = self.within(self.blocks.split(h, 1)[0], is_real[:, None, None])
        means = (h * is_real[..., None]).sum(dim=1) / is_real.sum(dim=1, keepdim=True)
        summaries = self.between(means[None], None)[0, :, None].expand_as(h)
        h = h + self.fuse(torch.cat([h, summaries], dim=2)).relu()
        return self.classify(fused_dropout(self.blocks.join(h[None]), self.rate, self.training))

    def training_loss(self, nodes: Tensor, labels: Tensor) -> Tensor:
        both = self.gcn(), self.transformer()
        labelled = [self._target.loss(take_rows(logits, nodes), labels) for logits in both]
        is_other = both[0].new_ones(len(both[0])).index_fill(0, nodes, 0)
        first, second = ((self.softening * logits).log_softmax(dim=1) for logits in both)
        by_node = -(first.exp() * second + second.exp() * first).sum(dim=1)
        mutual = (by_node * is_other).sum() / is_other.sum().clamp(min=1)
        return self.label_share * (labelled[0] + labelled[1]) + (1 - self.label_share) * mutual

    def parameter_groups(self) -> list[dict[str, Any]]:
        rest = nn.ModuleList([self.project, self.within, self.between, self.fuse, self.classify])
        decay = {} if self.gcn_decay is None else {"weight_decay": self.gcn_decay}
        return [{"params": rest.parameters()}, {"params": self.convolutions.parameters(), **decay}]


class Encoder(nn.Module):
    """A transformer layer on [sets, members, width], whose first residual starts after the norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm, self.feed_norm = LayerNorm(width), LayerNorm(width)
        self.project = DenseLinear(width, 3 * width, bias=False)
        self.mix = DenseLinear(width, width, bias=False)
        self.expand, self.shrink = DenseLinear(width, width), DenseLinear(width, width)

    def forward(self, h: Tensor, is_key: Tensor | None) -> Tensor:
        h = self.norm(h)
        projected = self.project(h).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = projected.unbind()
        attended = F.scaled_dot_product_attention(queries, keys, values, attn_mask=is_key)
        h = h + self.mix(attended.transpose(1, 2).flatten(2))
        hidden = self.expand(dropout(self.feed_norm(h), FEED_DROPOUT, self.training))
        return h + self.shrink(hidden.relu())
