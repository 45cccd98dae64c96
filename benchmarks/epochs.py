"""Measures an epoch, a training step and a validation pass, of each version of a model."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import cast

import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.careful import CarefulGAT, CarefulGCN
from benchmarks.plain import GAT, GCN, SAGE, OnAGraph, PlainGraphormer, PlainMLP, PlainMPformer
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.fit.memory import peak_bytes, settled_bytes
from harness.fit.process import prepare_torch
from harness.fit.training import Trainer
from harness.model import Graph, Model
from harness.model.space import Settings
from harness.planning.cells import supervision_of
from harness.plugins.find import find_model
from harness.plugins.settings import build, pin, view_for
from harness.studies.suite import load_suite

Epoch = Callable[[], object]
RIVALS: dict[str, dict[str, Callable[[Graph, Settings], nn.Module]]] = {
    "gcn": {"plain": partial(OnAGraph, GCN), "careful": CarefulGCN},
    "gat": {"plain": partial(OnAGraph, GAT), "careful": CarefulGAT},
    "mlp": {"plain": PlainMLP},
    "sage": {"plain": partial(OnAGraph, SAGE)},
    "mpformer": {"plain": PlainMPformer},
    "graphormer": {"plain": PlainGraphormer},
}
ROUNDS = 3
SECONDS_A_ROUND = 0.15


@dataclass(frozen=True)
class Measurement:
    """By version: median CPU seconds, and the peak bytes that building and one epoch added."""

    seconds: dict[str, float]
    memory: dict[str, int]


def measure(name: str, source: str) -> Measurement:
    """The versions take turns, so that a busy moment of the machine slows them alike."""
    prepare_torch()
    dataset, settings = load_dataset(source), settings_for(name, source)
    epochs, memory = {}, {}
    for version in ("fast", *RIVALS.get(name, ())):
        make_epoch(name, version, load_dataset("synthetic-mixed"), settings)()  # loads its code
        gc.collect()
        before = settled_bytes()
        epochs[version] = make_epoch(name, version, dataset, settings)
        epochs[version]()
        memory[version] = peak_bytes() - before
    rounds = [{v: seconds_each(epoch) for v, epoch in epochs.items()} for _ in range(ROUNDS)]
    seconds = {version: median(times[version] for times in rounds) for version in epochs}
    return Measurement(seconds, memory)


def settings_for(name: str, dataset: str) -> Settings:
    pinned: dict[str, Settings] = {
        "gcn": {"width": 64},
        "gat": {"width": 64},
        "mpformer": load_suite("paper").resolve(name, dataset)[1],
        "graphormer": {"attention": "exact"},
        "gps": {"attention": "exact"},
    }
    return pin(find_model(name), pinned.get(name, {}), name)


def make_epoch(name: str, version: str, dataset: Dataset, settings: Settings) -> Epoch:
    graph = Graph(dataset.features, dataset.links, dataset.target.width)
    if version == "fast":
        network = cast(Model, build(find_model(name), graph, settings))
        return Trainer(network, supervision_of(dataset, 0), settings).epochs().__next__
    model = RIVALS[name][version](view_for(graph, settings), settings)
    return script_epoch(model, dataset, settings, version == "careful")


def script_epoch(model: nn.Module, dataset: Dataset, settings: Settings, careful: bool) -> Epoch:
    (train, val, _), labels = dataset.splits[0], dataset.labels
    train_nodes, val_nodes, targets = (torch.tensor(x).long() for x in (train, val, labels))
    optimiser = torch.optim.Adam(
        model.parameters(),
        settings["lr"],
        weight_decay=settings["weight_decay"],
        fused=careful or None,
    )

    def epoch() -> object:
        model.train()
        optimiser.zero_grad()
        F.cross_entropy(model(train_nodes), targets[train_nodes]).backward()
        optimiser.step()
        model.eval()
        with torch.no_grad():
            return F.cross_entropy(model(val_nodes), targets[val_nodes]).item()

    return epoch


def seconds_each(epoch: Epoch) -> float:
    started, count = time.process_time(), 0
    while (elapsed := time.process_time() - started) < SECONDS_A_ROUND:
        epoch()
        count += 1
    return elapsed / count
