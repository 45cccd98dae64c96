"""The one training loop. It is given training and validation labels only."""

import math
import time
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.parameter import is_lazy

from harness.fit.adam import adam
from harness.fit.metrics import score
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


class Diverged(Exception):
    pass


@dataclass
class History:
    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val: list[float] = field(default_factory=list)
    best_epoch: int = 0
    seconds: float = 0.0
    first_epoch_seconds: float = 0.0


class Trainer:
    def __init__(self, model: Model, supervision: Supervision, settings: Settings) -> None:
        self.model, self.supervision = model, supervision
        self.train_nodes = self._tensor(supervision.train_nodes)
        self.train_labels = self._tensor(supervision.train_labels)
        self.val_nodes = self._tensor(supervision.val_nodes)
        self.val_labels = self._tensor(supervision.val_labels)
        self.optimiser = adam(
            model.parameter_groups(),
            settings["lr"],
            settings["weight_decay"],
            self.val_nodes.is_cpu,
        )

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
        logits = self.model(nodes)
        expected = (len(nodes), self.model.graph.num_classes)
        if logits.shape != expected:
            raise ValueError(
                f"forward returned the shape {tuple(logits.shape)}, not {expected}; "
                "return one row for each of `nodes` and one column for each class"
            )
        loss = F.cross_entropy(logits, labels) + self.model.penalty()
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.item()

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

    def train(self, protocol: Protocol, restore_best: bool) -> History:
        """Stop once `patience` epochs bring neither a better kept epoch nor a lower loss.

        Watching the loss too carries a model across the flat start, where the score of a small
        validation set stands still while the model is learning.
        """
        model, history = self.model, History()
        started = clock(model.graph.device)
        best, lowest_loss, last_gain = (-math.inf, -math.inf), math.inf, 0
        best_state: dict[str, Any] = {}
        for epoch in range(model.warmup_epochs + protocol.max_epochs):
            model.start_epoch(epoch)
            train_loss = self.step()
            val_loss, value = self.validate()
            if not math.isfinite(train_loss + val_loss):
                raise Diverged(f"the loss was not finite at epoch {epoch + 1}")
            if epoch == 0:
                history.first_epoch_seconds = clock(model.graph.device) - started
            history.train_loss.append(train_loss)
            history.val_loss.append(val_loss)
            history.val.append(value)
            merit = (value if protocol.keep == "metric" else 0.0, -val_loss)
            if merit > best:
                best, history.best_epoch, last_gain = merit, epoch, epoch
                if restore_best:
                    best_state = copy_state(model)
            if val_loss < lowest_loss:
                lowest_loss, last_gain = val_loss, epoch
            if epoch - max(last_gain, model.warmup_epochs) >= protocol.patience:
                break
        history.seconds = clock(model.graph.device) - started
        if restore_best:
            model.load_state_dict(best_state, strict=False)
        return history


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
