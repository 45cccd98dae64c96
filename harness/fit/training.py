"""The one training loop. It is given training and validation labels only."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import count
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from harness.errors import Declined, InterfaceError
from harness.fit.stopping import Diverged, History
from harness.fit.task import Supervision
from harness.fit.transfer import State, load_into, state_of, update_columns
from harness.model import Model
from harness.model.base import ENCODING_MODULE
from harness.model.columns import LearnedColumns
from harness.model.space import Settings
from harness.study.protocol import Protocol

# Part of every fit's key. Raise it, and protocol.SEARCH, when a change alters what a fit computes.
LOOP_REVISION = 2


def clock(device: torch.device) -> float:
    """Return seconds. On a CPU they are this process's alone, so other programs add to no cost."""
    if device.type == "cpu":
        return time.process_time()
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


class Epoch(NamedTuple):
    train_loss: float
    val_loss: float
    val: float


class Trainer:
    """`validator` is the model built again, if the validation nodes are in another graph."""

    def __init__(
        self,
        model: Model,
        supervision: Supervision,
        settings: Settings,
        validator: Model | None = None,
    ) -> None:
        self.model, self.supervision, self.validator = model, supervision, validator
        model._target = supervision.target
        self.train_nodes = self._tensor(supervision.train_nodes)
        self.train_labels = supervision.tensor(supervision.train_labels, model.graph.device)
        self.val_nodes = self._tensor(supervision.val_nodes)
        self.val_labels = supervision.tensor(supervision.val_labels, model.graph.device)
        if _overrides(model, "receive_labels") or _overrides(model, "training_loss"):
            model.graph.inputs.private = True
        model.receive_labels(self.train_nodes.clone(), self.train_labels.clone())
        self.encoding: Any = getattr(model, ENCODING_MODULE, None)
        self._passes_checked = 0
        self._kept_state: State = {}
        self.optimiser, self.schedule = _optimiser_and_schedule(model, settings)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.model.graph.device)

    def step(self) -> Tensor:
        """One pass over the training nodes. Returns the loss of each batch."""
        self.model.train()
        nodes, labels, size = self.train_nodes, self.train_labels, self.model.nodes_per_step()
        if size is None:
            return self._update(nodes, labels)
        order = torch.randperm(len(nodes), device=nodes.device)
        batches = order.tensor_split(math.ceil(len(nodes) / size))
        return torch.cat([self._update(nodes[batch], labels[batch]) for batch in batches])

    def _update(self, nodes: Tensor, labels: Tensor) -> Tensor:
        losses = []

        def evaluate() -> Tensor:
            self.optimiser.zero_grad()
            loss = self.loss(nodes, labels)
            loss.backward()
            losses.append(loss.detach().reshape(1))
            return loss

        self.optimiser.step(evaluate)  # L-BFGS and its kind call it more than once
        return losses[0]

    def loss(self, nodes: Tensor, labels: Tensor) -> Tensor:
        update_columns(self.model)
        loss = self.model.training_loss(nodes, labels)
        if not (isinstance(loss, Tensor) and loss.numel() == 1):
            raise InterfaceError("training_loss must return a tensor of one number")
        loss = loss + self.model.penalty()
        return loss if self.encoding is None else self._with_encoding(loss)

    def _with_encoding(self, loss: Tensor) -> Tensor:
        """Add the encoding's penalty, once it is clear that the backbone's loss can train it.

        A backbone that caches its input shows that only in its second pass.
        """
        if isinstance(self.encoding, LearnedColumns) and self._passes_checked < 2:
            columns = self.encoding.values
            if not columns.requires_grad:
                raise InterfaceError("the encoding's forward must use its parameters, undetached")
            if torch.autograd.grad(loss, columns, retain_graph=True, allow_unused=True)[0] is None:
                raise Declined(
                    "it reads the features only once, and so cannot train a learned encoding"
                )
            self._passes_checked += 1
        return loss + self.encoding.penalty()

    def predict(self, nodes: Tensor) -> Tensor:
        return logits_of(self.model, nodes)

    def epochs(self, first: int = 0) -> Iterator[Epoch]:
        """Train for as long as epochs are asked for."""
        for number in count(first):
            self.model.start_epoch(number)
            yield self._validated(self.step())

    def _validated(self, train_losses: Tensor) -> Epoch:
        if self.validator is not None:
            load_into(self.validator, state_of(self.model))
        logits = logits_of(self.model if self.validator is None else self.validator, self.val_nodes)
        loss = self.supervision.target.loss(logits, self.val_labels)
        # All in one tensor, so that reading them waits for a card only once.
        packed = torch.cat([logits.flatten(), loss.reshape(1), train_losses]).cpu().numpy()
        val_logits, losses = np.split(packed, [logits.numel()])
        val_loss, *batch_losses = losses.tolist()
        is_finite = math.isfinite(val_loss)  # a user's metric may refuse NaN
        value = self.supervision.merit(val_logits.reshape(logits.shape)) if is_finite else math.nan
        return Epoch(fmean(batch_losses), val_loss, value)

    def new_history(self, protocol: Protocol) -> History:
        return History(protocol, self.model.warmup_epochs, self.supervision.chance())

    def train(self, history: History, pause_at: int | None = None) -> None:
        """Go on from where `history` stands, until it ends or has reached `pause_at`."""
        started, epochs = clock(self.model.graph.device), self.epochs(len(history.val))
        while not history.ended and history.epochs < (pause_at or math.inf):
            epoch = next(epochs)
            history.train_loss.append(epoch.train_loss)
            if not math.isfinite(sum(epoch)):
                raise Diverged(
                    f"the loss or the score was not finite at epoch {len(history.train_loss)}"
                )
            if not history.val:
                history.first_epoch_seconds = clock(self.model.graph.device) - started
            if history.add(epoch.val_loss, epoch.val):
                self._kept_state = copy_state(self.model)
            self.step_schedule(epoch.val_loss, epoch.val)

    def load_kept_epoch(self) -> None:
        self.model.load_state_dict(self._kept_state, strict=False)

    @contextmanager
    def at_kept_epoch(self) -> Iterator[None]:
        """Load the best epoch's weights, and afterwards the latest again, so that training can go
        on.
        """
        latest = copy_state(self.model)
        self.load_kept_epoch()
        yield
        self.model.load_state_dict(latest, strict=False)

    def step_schedule(self, val_loss: float, value: float) -> None:
        if isinstance(self.schedule, ReduceLROnPlateau):
            self.schedule.step(val_loss if self.schedule.mode == "min" else value)
        elif self.schedule is not None:
            self.schedule.step()


@torch.no_grad()
def logits_of(model: Model, nodes: Tensor) -> Tensor:
    model.eval()
    update_columns(model)
    size = model.nodes_per_step()
    if size is None:
        return model(nodes)
    return torch.cat([model(batch) for batch in nodes.split(size)])


def _overrides(model: Model, name: str) -> bool:
    return getattr(type(model), name) is not getattr(Model, name)


def _optimiser_and_schedule(model: Model, settings: Settings) -> tuple[Any, Any]:
    rates = settings["lr"], settings["weight_decay"]
    if _overrides(model, "build_optimiser"):
        optimiser = model.build_optimiser(*rates)
        if not isinstance(optimiser, torch.optim.Optimizer):
            raise InterfaceError("build_optimiser must return a torch.optim optimiser")
        for group in _encoding_groups(model, optimiser.param_groups):
            optimiser.add_param_group(group)
    elif not _overrides(model, "parameter_groups") and next(model.parameters(), None) is None:
        raise InterfaceError(
            f"{type(model).__name__} has no parameters; subclass Method, and define fit and predict"
        )
    else:
        optimiser = _adam(_groups_of(model), *rates)
    schedule = model.build_schedule(optimiser)
    if schedule is not None and not isinstance(schedule, LRScheduler):
        raise InterfaceError("build_schedule must return a torch.optim.lr_scheduler schedule")
    return optimiser, schedule


def _adam(groups: list[Any], lr: float, weight_decay: float) -> torch.optim.Adam:
    weights = [weight for group in groups for weight in group["params"] if not is_lazy(weight)]
    # The fused kernel walks raw memory, so it needs real numbers in the usual order.
    fused = all(weight.is_floating_point() and weight.is_contiguous() for weight in weights)
    for weight in (weight for weight in weights if weight.requires_grad):
        weight.register_post_accumulate_grad_hook(_make_gradient_dense)
    return torch.optim.Adam(groups, lr=lr, weight_decay=weight_decay, fused=fused)


def _make_gradient_dense(weight: Tensor) -> None:
    """Convert a sparse gradient, which Adam would refuse."""
    if weight.grad is not None and weight.grad.is_sparse:
        weight.grad = weight.grad.to_dense()


def _listed_weights(parameters: Any) -> list[Tensor]:
    found = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    return [x[1] if isinstance(x, tuple) else x for x in found]  # they may come with their names


def _groups_of(model: Model) -> list[Any]:
    groups: list[Any] = list(model.parameter_groups())
    if not all(isinstance(group, dict) for group in groups):
        groups = [{"params": groups}]
    for group in groups:
        group["params"] = _listed_weights(group["params"])
    return groups + _encoding_groups(model, groups)


def _encoding_groups(model: Model, groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Group the encoding's weights, which a backbone that groups its own does not know of."""
    grouped = {id(weight) for group in groups for weight in group["params"]}
    weights = getattr(model, ENCODING_MODULE, nn.Module()).parameters()
    left = [weight for weight in weights if id(weight) not in grouped]
    return [{"params": left}] if left else []


def copy_state(model: Model) -> State:
    """Copy the weights, less those of any lazy layer that has never been called."""
    state = model.state_dict().items()
    return {
        name: x.clone() if isinstance(x, Tensor) else deepcopy(x)
        for name, x in state
        if not is_lazy(x)
    }
