"""The one training loop. It is given training and validation labels only."""

import math
import time
from copy import deepcopy
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.parameter import is_lazy
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from harness.errors import InterfaceError
from harness.fit.adam import adam, torch_adam
from harness.fit.metrics import score
from harness.fit.stopping import Diverged, History
from harness.fit.task import Supervision
from harness.model import Model
from harness.model.space import Settings
from harness.protocol import Protocol

# Part of every record's key. Raise it when a change here alters what a fit computes.
LOOP_REVISION = 1


def clock(device: torch.device) -> float:
    """On a CPU it counts this thread's time alone, so that other programs do not add to a cost."""
    if device.type == "cpu":
        return time.thread_time()
    torch.accelerator.synchronize(device)
    return time.perf_counter()


class Trainer:
    def __init__(self, model: Model, supervision: Supervision, settings: Settings) -> None:
        self.model, self.supervision = model, supervision
        self.train_nodes = self._tensor(supervision.train_nodes)
        self.train_labels = self._tensor(supervision.train_labels)
        self.val_nodes = self._tensor(supervision.val_nodes)
        self.val_labels = self._tensor(supervision.val_labels)
        if _overrides(model, "receive_labels") or _overrides(model, "training_loss"):
            model.graph.inputs.private = True
        model.receive_labels(self.train_nodes.clone(), self.train_labels.clone())
        self.optimiser, self.schedule = _optimiser_and_schedule(model, settings)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.model.graph.device)

    def step(self) -> float:
        """One pass over the training nodes. Returns their mean loss."""
        _set_training(self.model, True)
        nodes, labels, size = self.train_nodes, self.train_labels, self.model.nodes_per_step()
        if size is None:
            return self._update(nodes, labels)
        batches = torch.randperm(len(nodes)).tensor_split(math.ceil(len(nodes) / size))
        return fmean(self._update(nodes[batch], labels[batch]) for batch in batches)

    def _update(self, nodes: Tensor, labels: Tensor) -> float:
        losses = []

        def evaluate() -> Tensor:
            self.optimiser.zero_grad()
            loss = self.model.training_loss(nodes, labels)
            if not (isinstance(loss, Tensor) and loss.numel() == 1):
                raise InterfaceError("training_loss must return a tensor of one number")
            (loss := loss + self.model.penalty()).backward()
            losses.append(loss.item())
            return loss

        self.optimiser.step(evaluate)  # L-BFGS and its kind call it more than once
        return losses[0]

    @torch.no_grad()
    def predict(self, nodes: Tensor) -> Tensor:
        _set_training(self.model, False)
        size = self.model.nodes_per_step()
        if size is None:
            return self.model(nodes)
        return torch.cat([self.model(batch) for batch in nodes.split(size)])

    def validate(self) -> tuple[float, float]:
        """The validation loss and score."""
        logits = self.predict(self.val_nodes)
        value = score(self.supervision.metric, logits.cpu().numpy(), self.supervision.val_labels)
        return F.cross_entropy(logits, self.val_labels).item(), value

    def train(self, protocol: Protocol, restore_best: bool, bar: float = 0.0) -> History:
        model, history = self.model, History(protocol, self.model.warmup_epochs, bar)
        started = clock(model.graph.device)
        best_state: dict[str, Any] = {}
        while not history.ended:
            model.start_epoch(epoch := len(history.val))
            history.train_loss.append(self.step())
            val_loss, value = self.validate()
            if not math.isfinite(history.train_loss[-1] + val_loss):
                raise Diverged(f"the loss was not finite at epoch {epoch + 1}")
            if epoch == 0:
                history.first_epoch_seconds = clock(model.graph.device) - started
            if history.add(val_loss, value) and restore_best:
                best_state = copy_state(model)
            self._step_schedule(val_loss, value)
        if restore_best:
            model.load_state_dict(best_state, strict=False)
        return history

    def _step_schedule(self, val_loss: float, value: float) -> None:
        if isinstance(self.schedule, ReduceLROnPlateau):
            self.schedule.step(val_loss if self.schedule.mode == "min" else value)
        elif self.schedule is not None:
            self.schedule.step()


def _overrides(model: Model, name: str) -> bool:
    return getattr(type(model), name) is not getattr(Model, name)


def _optimiser_and_schedule(model: Model, settings: Settings) -> tuple[Any, Any]:
    rates = settings["lr"], settings["weight_decay"]
    if _overrides(model, "build_optimiser"):
        optimiser = model.build_optimiser(*rates)
        if not isinstance(optimiser, torch.optim.Optimizer):
            raise InterfaceError("build_optimiser must return a torch.optim optimiser")
    elif not _overrides(model, "parameter_groups") and next(model.parameters(), None) is None:
        raise InterfaceError(
            f"{type(model).__name__} has no parameters; subclass Method, and define fit and predict"
        )
    elif model.graph.device.type == "cpu" and not _overrides(model, "build_schedule"):
        return adam(model.parameter_groups(), *rates), None
    else:
        optimiser = torch_adam(model.parameter_groups(), *rates)
    schedule = model.build_schedule(optimiser)
    if schedule is not None and not isinstance(schedule, LRScheduler):
        raise InterfaceError("build_schedule must return a torch.optim.lr_scheduler schedule")
    return optimiser, schedule


def copy_state(model: Model) -> dict[str, Any]:
    """A lazy layer that has never been called has no weights to keep."""
    state = model.state_dict().items()
    return {
        name: x.clone() if isinstance(x, Tensor) else deepcopy(x)
        for name, x in state
        if not is_lazy(x)
    }


def _set_training(module: nn.Module, training: bool) -> None:
    """`module.train(training)`, less the attribute checks that are felt on a small graph."""
    if type(module).train is not nn.Module.train:
        module.train(training)
        return
    vars(module)["training"] = training
    for child in module._modules.values():
        if child is not None:
            _set_training(child, training)
