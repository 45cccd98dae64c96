"""Drives either kind of method for the checks: a little training, and then its logits."""

import torch
from torch import Tensor

from harness.check.bench import NODES, SPLIT, awkward_graph
from harness.fit.methods import fit_method
from harness.fit.training import Trainer
from harness.model import Graph, Model
from harness.model.randomness import seed_everything
from harness.model.space import Settings
from harness.plugins.pairs import Pair
from harness.study.protocol import Protocol


class Learner:
    """A `Model` goes on from its last epoch. A `Method` is fitted anew."""

    def __init__(self, pair: Pair, settings: Settings, graph: Graph | None = None) -> None:
        seed_everything(0)
        self.method, self._settings = pair.build(graph or awkward_graph(), settings), settings
        if isinstance(self.method, Model):
            self._trainer = Trainer(self.method, SPLIT, settings)
        self.losses_were_finite = True

    def train(self, epochs: int = 2) -> "Learner":
        if not isinstance(self.method, Model):
            rule = Protocol(max_epochs=epochs, keep="loss")
            self._fitted = fit_method(self.method, SPLIT, self._settings, rule, final=True)
            return self
        for epoch in range(epochs):  # in both phases, if there is a warm-up
            self.method.start_epoch(epoch and self.method.warmup_epochs + epoch)
            self.losses_were_finite &= bool(self._trainer.step().isfinite().all())
        return self

    @torch.no_grad()
    def logits(self, nodes: Tensor | None = None) -> Tensor:
        nodes = torch.arange(NODES) if nodes is None else nodes
        if isinstance(self.method, Model):
            return self._trainer.predict(nodes)
        return self._fitted.logits(nodes)
