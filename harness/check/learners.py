"""Trains either kind of method a little and gives its logits, for checks and rehearsals."""

import torch
from torch import Tensor

from harness.check.bench import NODES, SPLIT, awkward_graph
from harness.fit.methods import fit_method
from harness.fit.task import Supervision
from harness.fit.training import Trainer
from harness.model import Graph, Model
from harness.model.randomness import seed_everything
from harness.model.space import Settings
from harness.plugins.pairs import Pair
from harness.study.protocol import Protocol


class Learner:
    """A `Model` goes on from its last epoch. A `Method` is fitted anew."""

    def __init__(
        self,
        pair: Pair,
        settings: Settings,
        graph: Graph | None = None,
        split: Supervision = SPLIT,
    ) -> None:
        seed_everything(0)
        self.method = pair.build(graph or awkward_graph(), settings)
        self._settings, self._split = settings, split
        self.losses: list[float] = []
        if isinstance(self.method, Model):
            self.trainer = Trainer(self.method, split, settings)

    def train(self, epochs: int = 2) -> "Learner":
        if not isinstance(self.method, Model):
            rule = Protocol(max_epochs=epochs, keep="loss")
            self.fitted = fit_method(self.method, self._split, self._settings, rule)
            self.losses = self.fitted.history.train_loss
            return self
        for epoch in range(epochs):  # in both phases, if there is a warm-up
            self.method.start_epoch(epoch and self.method.warmup_epochs + epoch)
            self.losses.append(self.trainer.step().mean().item())
        return self

    @torch.no_grad()
    def logits(self, nodes: Tensor | None = None) -> Tensor:
        nodes = torch.arange(NODES) if nodes is None else nodes
        if isinstance(self.method, Model):
            return self.trainer.predict(nodes)
        return self.fitted.logits(nodes)
