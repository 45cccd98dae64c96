"""Fits either kind of method on one split, behind one pair of calls."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.parameter import is_lazy

from harness.errors import Declined, InterfaceError
from harness.fit.metrics import score
from harness.fit.stopping import Diverged, History
from harness.fit.task import Supervision
from harness.fit.training import Trainer, clock, logits_of
from harness.fit.transfer import load_into, state_of
from harness.model import Graph, Method, Model
from harness.model.base import BaseMethod
from harness.model.space import Settings
from harness.protocol import Protocol

# So that a probability of 0 gives a large loss, and not an infinite one.
SMALLEST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class Fitted:
    """`logits(nodes)` are those of the kept epoch only if the fit was final, or beat its bar."""

    logits: Callable[[Tensor], Tensor]
    val: float
    history: History
    parameters: int


def fit_method(
    method: BaseMethod,
    split: Supervision,
    settings: Settings,
    protocol: Protocol,
    final: bool,
    bar: float = 0.0,
    validator: Any = None,
) -> Fitted:
    """`validator` is the method built again, if the validation nodes are in another graph."""
    if isinstance(method, Model):
        trainer = Trainer(method, split, settings, validator)
        history = trainer.train(protocol, final, bar)
        return Fitted(
            trainer.predict, history.val[history.best_epoch], history, count_parameters(method)
        )
    assert isinstance(method, Method)
    method.graph.inputs.private = True
    training = _Training(method.graph, split, protocol, validator or method, bar)
    val_nodes = training.val_nodes.clone()
    method.fit(training)
    if validator:
        load_into(validator, state_of(method))
    logits = method_logits(validator or method, val_nodes)
    val = score(split.metric, logits.cpu().numpy(), split.val_labels)
    return Fitted(partial(method_logits, method), val, training.history, training.parameters)


@torch.no_grad()
def method_logits(method: BaseMethod, nodes: Tensor) -> Tensor:
    if isinstance(method, Model):
        return logits_of(method, nodes)
    assert isinstance(method, Method)
    return _as_logits(method.predict(nodes), len(nodes), method.graph, "predict returned")


class _Training:
    """`harness.model.Training`. It scores validation nodes, and hands out none of their labels."""

    def __init__(
        self, graph: Graph, split: Supervision, protocol: Protocol, validator: Method, bar: float
    ) -> None:
        self._graph, self._split, self.validator = graph, split, validator
        self.nodes, self.labels, self.val_nodes = (
            torch.tensor(values, dtype=torch.long, device=graph.device)
            for values in (split.train_nodes, split.train_labels, split.val_nodes)
        )
        self.max_epochs, self.patience = protocol.max_epochs, protocol.patience
        self.history, self.parameters = History(protocol, bar=bar), 0
        self._started = clock(graph.device)

    def train(self, model: Model, lr: float = 0.01, weight_decay: float = 5e-4) -> Tensor:
        if not isinstance(model, Model):
            raise InterfaceError("training.train takes a Model; wrap a plain module in a PyGModel")
        if self.validator.graph.num_nodes != self._graph.num_nodes:
            raise Declined("training.train cannot validate on another graph")
        rates = {"lr": lr, "weight_decay": weight_decay}
        trainer = Trainer(model.to(self._graph.device), self._split, rates)
        self.history = trainer.train(self.history.protocol, final=True)
        self.parameters += count_parameters(model)
        everything = torch.arange(self._graph.num_nodes, device=self._graph.device)
        return trainer.predict(everything).softmax(dim=1)

    def should_stop(self, probabilities: Any) -> bool:
        if self.history.train_loss:  # the rounds are a new stage, after a network
            self.history = History(self.history.protocol)
        if not self.history.val:
            self.history.first_epoch_seconds = clock(self._graph.device) - self._started
        labels = self._split.val_labels
        logits = _as_logits(probabilities, len(labels), self._graph, "should_stop was given").cpu()
        loss = F.cross_entropy(logits, torch.tensor(labels).long()).item()
        self.history.add(loss, score(self._split.metric, logits.numpy(), labels))
        return self.history.ended

    @property
    def best_round(self) -> int:
        return self.history.best_epoch + 1


def _as_logits(given: Any, nodes: int, graph: Graph, source: str) -> Tensor:
    """Rows need not sum to 1, and a row of zeros stands for no opinion."""
    expected = (nodes, graph.num_classes)
    if (shape := tuple(getattr(given, "shape", ()))) != expected:
        raise InterfaceError(
            f"{source} the shape {shape}, not {expected}; give a tensor or array with one row for "
            "each node and one probability for each class"
        )
    probabilities = torch.as_tensor(given).detach().cpu().double()
    if not probabilities.isfinite().all():
        raise Diverged("some probabilities were not finite")
    if (probabilities < 0).any():
        raise InterfaceError(f"{source} negative numbers; give probabilities, as softmax does")
    return probabilities.clamp(min=SMALLEST_PROBABILITY).log().log_softmax(dim=1).float()


def count_parameters(model: nn.Module) -> int:
    return sum(p.numel() for p in model.parameters() if p.requires_grad and not is_lazy(p))
