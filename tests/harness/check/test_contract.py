import numpy as np
import pytest
import torch
from torch.nn import functional as F

from harness.check.contract import check_model
from harness.model import Choice, Linear, Model
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_model


def problems(model):
    return "\n".join(f"{title}: {problem}" for title, problem in check_model(model) if problem)


@pytest.mark.parametrize("name", builtin_modules())
@pytest.mark.slow
def test_every_model_keeps_the_contract(name):
    assert problems(name) == ""
    assert find_model(name).family != Model.family


class Sound(Model):
    def __init__(self, graph, size=1):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes * size)
        self.epoch = 0

    def forward(self, nodes):
        return self.change(self.linear(self.graph.dense_x))[nodes]

    def change(self, logits):
        return logits


class AlwaysDrops(Sound):
    def change(self, logits):
        return F.dropout(logits, 0.1)


class Sorts(Sound):
    def forward(self, nodes):
        return super().forward(nodes.sort().values)


class Detached(Sound):
    def change(self, logits):
        return logits * 0


class OwnGenerator(Sound):
    def change(self, logits):
        return logits + self.training * torch.tensor(np.random.default_rng().random(3)).float()


class EditsFeatures(Sound):
    def __init__(self, graph):
        super().__init__(graph)
        graph.dense_x.mul_(2)


class HiddenState(Sound):
    def start_epoch(self, epoch):
        self.epoch = epoch

    def change(self, logits):
        return logits * (1 + self.epoch)


class DividesByDegree(Sound):
    def change(self, logits):
        return logits / torch.tensor(self.graph.links.sum(axis=1))[:, None]


class BadCorner(Sound):
    space = {"size": Choice(1, 2)}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AlwaysDrops, "training=self.training"),
        (Sorts, "in order"),
        (Detached, "detached"),
        (OwnGenerator, "two runs differ"),
        (EditsFeatures, "two runs differ"),
        (HiddenState, "parameters or buffers"),
        (DividesByDegree, "not finite"),
        (BadCorner, "size = 2"),
    ],
)
def test_each_kind_of_mistake_is_caught(model, message):
    assert problems(Sound) == ""
    assert message in problems(model)
