"""Measures an epoch, a training step and a validation pass, of each version of a model."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import cast

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import plain_transformers as plain
from benchmarks.careful import CarefulGAT, CarefulGCN
from benchmarks.plain import PlainGAT, PlainGCN, PlainGraphormer, PlainMLP, PlainMPformer, PlainSAGE
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.fit.memory import CPU, peak_bytes, settled_bytes
from harness.fit.process import prepare_torch
from harness.fit.training import Trainer
from harness.model import Graph, Model
from harness.model.space import Settings
from harness.planning.cells import supervision_of
from harness.plugins.find import find_model
from harness.plugins.settings import build, pin, view_for
from harness.studies.suite import load_suite

Epoch = Callable[[], object]
RIVALS: dict[str, dict[str, type[nn.Module]]] = {
    "gcn": {"plain": PlainGCN, "careful": CarefulGCN},
    "gat": {"plain": PlainGAT, "careful": CarefulGAT},
    "mlp": {"plain": PlainMLP},
    "sage": {"plain": PlainSAGE},
    "mpformer": {"plain": PlainMPformer},
    "graphormer": {"plain": PlainGraphormer},
    "mpformer-plus": {"plain": plain.PlainMPformerPlus},
    "nagphormer": {"plain": plain.PlainNAGphormer},
    "sgformer": {"plain": plain.PlainSGFormer},
    "gt": {"plain": plain.PlainGT},
    "gps": {"plain": plain.PlainGPS},
    "exphormer": {"plain": plain.PlainExphormer},
    "nodeformer": {"plain": plain.PlainNodeFormer},
    "polynormer": {"plain": plain.PlainPolynormer},
    "difformer": {"plain": plain.PlainDIFFormer},
}
ROUNDS = 3
SECONDS_A_ROUND = 0.15


@dataclass(frozen=True)
class Measurement:
    """By version: median CPU seconds, and the peak bytes that building and one epoch added."""

    seconds: dict[str, float]
    memory: dict[str, int]
    product_share: float


def measure(name: str, source: str) -> Measurement:
    """The versions take turns, so that a busy moment of the machine slows them alike."""
    prepare_torch()
    dataset, settings = load_dataset(source), settings_for(name, source)
    epochs, memory = {}, {}
    for version in ("fast", *RIVALS[name]):
        make_epoch(name, version, load_dataset("synthetic-mixed"), settings)()  # loads its code
        gc.collect()
        before = settled_bytes()
        epochs[version] = make_epoch(name, version, dataset, settings)
        epochs[version]()
        memory[version] = peak_bytes() - before
    rounds = [{v: seconds_each(epoch) for v, epoch in epochs.items()} for _ in range(ROUNDS)]
    seconds = {version: median(times[version] for times in rounds) for version in epochs}
    with FlopCounterMode(display=False) as counter:
        epochs["fast"]()
    operations = counter.get_total_flops() + _attention_operations(name, dataset, settings)
    return Measurement(seconds, memory, operations / seconds["fast"] / product_rate())


def product_rate() -> float:
    """Floating-point operations a second, in a large product of dense matrices."""
    size = 1024
    matrix = torch.randn(size, size)
    return 2 * size**3 / median(seconds_each(lambda: matrix @ matrix) for _ in range(ROUNDS))


def settings_for(name: str, dataset: str) -> Settings:
    pinned: dict[str, Settings] = {
        "gcn": {"width": 64},
        "gat": {"width": 64},
        "mpformer": load_suite("paper").resolve(name, dataset)[1],
        "graphormer": {"attention": "exact"},
        "gps": {"attention": "exact"},
        "polynormer": {"warmup": 0},
    }
    return pin(find_model(name), pinned.get(name, {}), name)


def make_epoch(
    name: str, version: str, dataset: Dataset, settings: Settings, device: torch.device = CPU
) -> Epoch:
    graph = Graph(dataset.features, dataset.links, dataset.target.width, device=device)
    if version == "fast":
        network = cast(Model, build(find_model(name), graph, settings))
        return Trainer(network, supervision_of(dataset, 0), settings).epochs().__next__
    model = RIVALS[name][version](view_for(graph, settings), settings).to(device)
    return script_epoch(model, dataset, settings, version == "careful", device)


def script_epoch(
    model: nn.Module,
    dataset: Dataset,
    settings: Settings,
    careful: bool,
    device: torch.device = CPU,
) -> Epoch:
    (train, val, _), labels = dataset.splits[0], dataset.labels
    train_nodes, val_nodes, targets = (
        torch.tensor(x).long().to(device) for x in (train, val, labels)
    )
    optimiser = torch.optim.Adam(
        model.parameters(),
        settings["lr"],
        weight_decay=settings["weight_decay"],
        fused=careful or None,
    )

    def epoch() -> object:
        model.train()
        optimiser.zero_grad()
        loss = F.cross_entropy(model(train_nodes), targets[train_nodes])
        (loss + getattr(model, "penalty", 0)).backward()
        optimiser.step()
        model.eval()
        with torch.no_grad():
            return F.cross_entropy(model(val_nodes), targets[val_nodes]).item()

    return epoch


def _attention_operations(name: str, dataset: Dataset, settings: Settings) -> int:
    """The products inside Graphormer's kernel, which torch cannot count, less its recomputation."""
    if name != "graphormer":
        return 0
    train, val, _ = dataset.splits[0]
    earlier_rows = (settings["depth"] - 1) * dataset.num_nodes
    products = 6 * (earlier_rows + len(train)) + 2 * (earlier_rows + len(val))
    return 2 * products * dataset.num_nodes * settings["width"]


def seconds_each(epoch: Epoch) -> float:
    started, count = time.process_time(), 0
    while (elapsed := time.process_time() - started) < SECONDS_A_ROUND:
        epoch()
        count += 1
    return elapsed / count
