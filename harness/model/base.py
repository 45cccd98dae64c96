"""What every method declares, and the two ways to be one: `Method` and `Model`."""

import typing
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from harness.errors import InterfaceError
from harness.model.graph import Graph, is_ours
from harness.model.plug_in import PlugIn
from harness.model.position import TokenEncoding
from harness.model.space import Screening, Value
from harness.targets import CLASSIFICATION, TARGETS

# The name under which a network holds the encoding that its row names, if that has a module.
ENCODING_MODULE = "named_encoding"


class BaseMethod(PlugIn):
    """A predictor of the nodes of one graph.

    The harness adds the settings `edges` and `features`, and applies them to the graph.
    """

    family: ClassVar[str] = "Own models"

    without_encoding: ClassVar[Mapping[str, Value]] = {}
    """The settings that take out the model's own position encoding, when a row names another."""

    reads_features: ClassVar[bool] = True
    """False declines every node encoding, since those come as feature columns."""

    tasks: ClassVar[Sequence[str] | None] = None
    """Those that it can do. By default that is all, unless its own code handles the labels."""

    tensors_a_layer: ClassVar[float] = 30
    """How many tensors of [nodes, width] training keeps. The default allows for PyG's messages."""

    graph: Graph

    def receive_labels(self, nodes: Tensor, labels: Tensor) -> None:
        """Keep the split's training nodes and their labels, to use as inputs. It is called once."""

    def approximation(self) -> str | None:
        """Say how this instance approximates the published model. Tables print it as a footnote."""
        return None

    @classmethod
    def screening(cls, nodes: int, settings: Mapping[str, Any]) -> Screening | None:
        """Return a cheap form to tune on a graph of this size, and the exact form to try after."""
        return None

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        """Estimate the peak bytes of training, without allocating them."""
        rows = cls.tensors_a_layer * graph.num_nodes * settings.get("depth", 2)
        of_edges = 100.0 * graph.num_edges if cls.reads_edges else 0.0
        return 4.0 * (rows + 5 * graph.num_features) * settings.get("width", 64) + of_edges


class _WithoutLogSoftmax(TorchFunctionMode):
    """Many networks end with a log-softmax, which suits classes and ruins other outputs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def __torch_function__(self, function: Any, _: Any, given: Any = (), named: Any = None) -> Any:
        is_log_softmax = getattr(function, "__name__", "") == "log_softmax" and given
        if is_log_softmax and given[0].shape[1:] == (self.width,):
            return given[0]
        return function(*given, **named or {})


class Model(BaseMethod, nn.Module):
    """A network that the harness trains. It also has the settings `lr` and `weight_decay`."""

    warmup_epochs: int = 0
    """Epochs that come before the protocol's own, during which training never stops early."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self._target = TARGETS[graph.task]([])  # the trainer gives it the split's own

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if is_ours(type(self)):
            return super().__call__(*arguments, **named)
        has_classes = self.graph.task == CLASSIFICATION
        with nullcontext() if has_classes else _WithoutLogSoftmax(self.graph.num_classes):
            outputs = super().__call__(*arguments, **named)
        is_under_autocast = getattr(outputs, "dtype", None) in (torch.bfloat16, torch.float16)
        return outputs.float() if is_under_autocast else outputs

    def forward(self, nodes: Tensor) -> Tensor:
        """Return the logits of `nodes`, one row each."""
        raise InterfaceError(f"{type(self).__name__} must define forward(self, nodes)")

    def token_shape(self) -> tuple[int, int] | None:
        """Return the count and width of a node's hop tokens, to accept token encodings."""
        return None

    def encode_tokens(self, tokens: Tensor) -> Tensor:
        """Call it on tokens of the shape [count, nodes, width], to apply the row's encoding."""
        encoding = self._modules.get(ENCODING_MODULE)
        if not isinstance(encoding, TokenEncoding):
            return tokens
        encoded = encoding(tokens)
        if getattr(encoded, "shape", None) != tokens.shape:
            raise InterfaceError(
                f"forward of {type(encoding).__name__} must return a tensor of the shape that it "
                f"is given, {tuple(tokens.shape)}"
            )
        return encoded

    def training_loss(self, nodes: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of one step on these training nodes."""
        logits, expected = self(nodes), (len(nodes), self.graph.num_classes)
        if getattr(logits, "shape", None) != expected:
            found = (
                f"the shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else "no tensor"
            )
            raise InterfaceError(
                f"forward returned {found}, not {expected}; "
                "return one row for each of `nodes` and one column for each class"
            )
        return self._target.loss(logits, labels)

    def penalty(self) -> Tensor | float:
        """Return a term to add to the loss of the latest training pass."""
        return 0.0

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return Adam's parameter groups, which may set their own `lr` and `weight_decay`."""
        return [{"params": list(self.parameters())}]

    def build_optimiser(self, lr: float, weight_decay: float) -> Any:
        """Return a `torch.optim` optimiser to use in place of Adam."""
        return None

    def build_schedule(self, optimiser: Any) -> Any:
        """Return a `torch.optim.lr_scheduler` schedule, which is stepped after each epoch."""
        return None

    def start_epoch(self, epoch: int) -> None:
        """Change phase before an epoch. Keep the phase in a buffer, to restore it with weights."""

    def nodes_per_step(self) -> int | None:
        """Return a number to train and evaluate in mini-batches of that many nodes."""
        return None

    def diagnostics(self, train_nodes: Tensor) -> dict[str, float]:
        """Return label-free measurements of the trained model, to store with a final fit."""
        return {}


class Training(typing.Protocol):
    """What `Method.fit` is given of one split. `labels` are those of the training `nodes`."""

    nodes: Tensor
    labels: Tensor
    val_nodes: Tensor
    max_epochs: int
    patience: int
    wants_median: bool
    """Whether a regression is scored by `mae`, and so should predict the median."""
    validator: Any
    """The instance whose graph has `val_nodes`. Only under --inductive is it another one."""

    def train(self, model: Model, lr: float = 0.01, weight_decay: float = 5e-4) -> Tensor:
        """Train a network under the stopping rule, and return every node's probabilities."""

    def should_stop(self, probabilities: Any) -> bool:
        """Score one more round by the probabilities of `val_nodes`, and apply the stopping rule."""

    @property
    def best_round(self) -> int:
        """The round to keep of those that `should_stop` has seen, counting from 1."""


class Method(BaseMethod):
    """Anything that fits itself: trees, label propagation, or a network with further stages."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def fit(self, training: Training) -> None:
        raise InterfaceError(f"{type(self).__name__} must define fit(self, training)")

    def predict(self, nodes: Tensor) -> Any:
        """Return probabilities, or values on the scale of `training.labels`, for `nodes`."""
        raise InterfaceError(f"{type(self).__name__} must define predict(self, nodes)")

    def state_dict(self) -> dict[str, Any] | None:
        """Return what `fit` has learned, as arrays, numbers and text, to use it on other graphs."""
        return None

    def load_state_dict(self, state: dict[str, Any]) -> None:
        raise InterfaceError(f"{type(self).__name__} must define load_state_dict(self, state)")
