"""Fits either kind of method on one split, behind one pair of calls."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from harness.errors import Declined, InterfaceError
from harness.fit.stopping import Diverged, History
from harness.fit.task import Supervision
from harness.fit.training import Trainer, clock, logits_of
from harness.fit.transfer import load_into, state_of
from harness.model import Graph, Method, Model
from harness.model.base import BaseMethod
from harness.model.space import Settings
from harness.study.protocol import Protocol
from harness.targets import TARGETS


@dataclass(frozen=True)
class Trained:
    """`logits(nodes)` are those of the kept epoch."""

    logits: Callable[[Tensor], Tensor]
    val: float
    history: History
    parameters: int


def fit_method(
    method: BaseMethod,
    split: Supervision,
    settings: Settings,
    protocol: Protocol,
    validator: Any = None,
) -> Trained:
    """Fit on one split. `validator` is the method built again, if validation has another graph."""
    if isinstance(method, Model):
        trainer = Trainer(method, split, settings, validator)
        trainer.train(history := trainer.new_history(protocol))
        trainer.load_kept_epoch()
        return Trained(
            trainer.predict, history.val[history.best_epoch], history, count_parameters(method)
        )
    assert isinstance(method, Method)
    method.graph.inputs.private = True
    training = _Training(method.graph, split, protocol, validator or method)
    val_nodes = training.val_nodes.clone()
    method.receive_labels(training.nodes.clone(), training.labels.clone())
    method.fit(training)
    if validator:
        load_into(validator, state_of(method))
    logits = method_logits(validator or method, val_nodes)
    val = split.merit(logits.numpy())
    return Trained(partial(method_logits, method), val, training.history, training.parameters)


@torch.no_grad()
def method_logits(method: BaseMethod, nodes: Tensor) -> Tensor:
    if isinstance(method, Model):
        return logits_of(method, nodes)
    assert isinstance(method, Method)
    return _as_logits(method.predict(nodes), len(nodes), method.graph, "predict returned")


class _Training:
    """`harness.model.Training`. It scores validation nodes, and hands out none of their labels."""

    def __init__(
        self,
        graph: Graph,
        split: Supervision,
        protocol: Protocol,
        validator: Method,
    ) -> None:
        self._graph, self._split, self.validator = graph, split, validator
        self.nodes, self.val_nodes = (
            torch.tensor(nodes, dtype=torch.long, device=graph.device)
            for nodes in (split.train_nodes, split.val_nodes)
        )
        self.labels = split.tensor(split.train_labels, graph.device)
        self.wants_median = split.target.wants_median
        self.max_epochs, self.patience = protocol.max_epochs, protocol.patience
        self.history, self.parameters = History(protocol), 0
        self._started = clock(graph.device)

    def train(self, model: Model, lr: float = 0.01, weight_decay: float = 5e-4) -> Tensor:
        if not isinstance(model, Model):
            raise InterfaceError("training.train takes a Model; wrap a plain module in a PyGModel")
        if self.validator.graph.num_nodes != self._graph.num_nodes:
            raise Declined("training.train cannot validate on another graph")
        rates = {"lr": lr, "weight_decay": weight_decay}
        trainer = Trainer(model.to(self._graph.device), self._split, rates)
        self.history = trainer.new_history(self.history.protocol)
        trainer.train(self.history)
        trainer.load_kept_epoch()
        self.parameters += count_parameters(model)
        everything = torch.arange(self._graph.num_nodes, device=self._graph.device)
        linked = self._split.target.link(trainer.predict(everything).cpu().numpy())
        return torch.as_tensor(linked, device=self._graph.device)

    def should_stop(self, probabilities: Any) -> bool:
        if self.history.train_loss:  # the rounds are a new stage, after a network
            self.history = History(self.history.protocol)
        if not self.history.val:
            self.history.first_epoch_seconds = clock(self._graph.device) - self._started
        labels = self._split.val_labels
        logits = _as_logits(probabilities, len(labels), self._graph, "should_stop was given")
        loss = self._split.target.loss(logits, self._split.tensor(labels, logits.device)).item()
        self.history.add(loss, self._split.merit(logits.numpy()))
        return self.history.ended

    @property
    def best_round(self) -> int:
        return self.history.best_epoch + 1


def _as_logits(given: Any, nodes: int, graph: Graph, source: str) -> Tensor:
    expected = (nodes, graph.num_classes)
    if (shape := tuple(getattr(given, "shape", ()))) != expected and (*shape, 1) != expected:
        raise InterfaceError(
            f"{source} the shape {shape}, not {expected}; give a tensor or array with one row for "
            "each node and one probability for each class"
        )
    linked = torch.as_tensor(given).detach().cpu().double().reshape(expected)
    if not linked.isfinite().all():
        raise Diverged("some predictions were not finite")
    try:
        return torch.from_numpy(TARGETS[graph.task].unlink(linked.numpy())).float()
    except ValueError as error:
        raise InterfaceError(f"{source} {error}") from None


def count_parameters(model: nn.Module) -> int:
    return sum(p.numel() for p in model.parameters() if p.requires_grad and not is_lazy(p))
