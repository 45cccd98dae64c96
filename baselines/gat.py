"""Graph attention network (Veličković et al. 2018)."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from harness.baselines.layers.classic import GNN_SPACE, ClassicModel
from harness.baselines.layers.edge_attention import edge_attention_bytes
from harness.baselines.layers.graph_attention import GraphAttention
from harness.model import Choice, Graph, Uniform


class GAT(ClassicModel):
    """h_i' = Σ_j softmax_j(LeakyReLU(a · [W h_i, W h_j])) W h_j over i's neighbours and itself.

    `width` counts all heads, which hidden layers concatenate. The output layer has one head.
    """

    layers_draw = True
    revision = 1
    space = GNN_SPACE | {"heads": Choice(1, 2, 8), "attention_dropout": Uniform(0.0, 0.6)}
    full_space = {"activation": Choice("elu", "relu")}
    defaults = {
        "dropout": 0.6,
        "input_dropout": 0.6,
        "activation": "elu",
        "lr": 0.005,
        "features": "row",
    }

    def __init__(
        self, graph: Graph, heads: int = 8, attention_dropout: float = 0.6, **classic: Any
    ) -> None:
        self.heads, self.attention_dropout = heads, attention_dropout
        super().__init__(graph, **classic)

    def layer(self, inputs: int, outputs: int, last: bool) -> nn.Module:
        heads = 1 if last else self.heads
        adjacency = self.graph.adjacency(self_loops=True)
        return GraphAttention(adjacency, inputs, outputs, heads, self.attention_dropout)

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        scores = edge_attention_bytes(graph.num_edges, settings["heads"], settings["depth"])
        return super().memory(graph, settings) + scores
