"""The one interface that every model implements."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from harness.model.graph import Graph
from harness.model.pyg_inputs import PyGInputs
from harness.model.space import Range, Value


class Model(nn.Module):
    """A node classifier on one graph.

    The constructor's keyword arguments are the model's settings, and their defaults are trial 0.
    Every model also has `lr`, `weight_decay`, `edges` and `features`, which the harness applies.
    """

    space: ClassVar[Mapping[str, Range]] = {}
    """What tuning may change, on top of the four common settings."""

    defaults: ClassVar[Mapping[str, Value]] = {}
    """Replaces the default of any setting, a common one included."""

    family: ClassVar[str] = "Own models"
    citation: ClassVar[str] = ""

    revision: ClassVar[int] = 1
    """A built-in model's identity. Raise it when a change alters what the model computes."""

    warmup_epochs: int = 0
    """Epochs that come before the protocol's own, during which training never stops early."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph

    def forward(self, nodes: Tensor) -> Tensor:
        """Return the logits of `nodes`, one row each."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, nodes)")

    def penalty(self) -> Tensor | float:
        """Return a term to add to the loss of the latest training pass."""
        return 0.0

    def start_epoch(self, epoch: int) -> None:
        """Change phase before an epoch. Keep the phase in a buffer, to restore it with weights."""

    def nodes_per_step(self) -> int | None:
        """Return a number to train and evaluate in mini-batches of that many nodes."""
        return None

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return Adam's parameter groups, which may set their own `lr` and `weight_decay`."""
        return [{"params": list(self.parameters())}]

    def approximation(self) -> str | None:
        """Say how this instance approximates the published model. Tables print it as a footnote."""
        return None

    def diagnostics(self, train_nodes: Tensor) -> dict[str, float]:
        """Return label-free measurements of the trained model, to store with a final fit."""
        return {}

    @classmethod
    def revision_with(cls, pinned: Mapping[str, Any]) -> int:
        """Override this to raise the revision for just the rows that pin a corrected option."""
        return cls.revision

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        """Estimate the peak bytes of training, without allocating them."""
        rows = 30 * graph.num_nodes * settings.get("depth", 2) + 5 * graph.num_features
        return 4.0 * rows * settings.get("width", 64) + 100.0 * graph.num_edges

    @classmethod
    def declines(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        """Give the reason why the model does not apply to `graph`, if there is one."""
        return None


class PyGModel(Model):
    """Wraps a plain module with `forward(x, edge_index)`. Define `build` to return it."""

    def __init__(self, graph: Graph, **settings: Any) -> None:
        super().__init__(graph)
        self._inputs = PyGInputs(graph)
        self.network = self.build(graph.num_features, graph.num_classes, **settings)

    def build(self, features: int, classes: int, *args: Any, **settings: Any) -> nn.Module:
        """Return the module. Further arguments, which need defaults, are the model's settings."""
        raise NotImplementedError(f"{type(self).__name__} must define build(features, classes)")

    def forward(self, nodes: Tensor) -> Tensor:
        return self.network(*self._inputs.fresh())[nodes]
