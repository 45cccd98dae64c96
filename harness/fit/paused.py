"""Fits that a worker keeps in memory, so that they can go on where they paused.

It is only a cache. A fit that is not here trains again from its seed, to the very same numbers.
"""

from collections import OrderedDict
from dataclasses import dataclass, field

import psutil
import torch

from harness.fit.memory import memory_limit, settled_bytes
from harness.fit.stopping import History
from harness.fit.task import Task
from harness.fit.training import Trainer
from harness.model import Graph
from harness.model.base import BaseMethod
from harness.model.input_cache import Costs, Fitted
from harness.model.randomness import Streams
from harness.results.records import Fit

MOST_FITS = 128
# The oldest are dropped while the process holds more than this share of what one fit may take.
MEMORY_SHARE = 1 / 4


@dataclass
class LiveFit:
    """A built model with all that its training depends on. Only a network has a `trainer`."""

    record: Fit
    graph: Graph  # the worker's own, whose inputs all fits share
    model: BaseMethod
    validator: BaseMethod | None
    trainer: Trainer | None = None
    history: History | None = None
    streams: Streams | None = None
    input_costs: Costs = field(default_factory=dict)
    fitted: Fitted = field(default_factory=dict)


_kept: OrderedDict[str, LiveFit] = OrderedDict()


def take(task: Task) -> LiveFit | None:
    """Remove and return the fit that this task continues, if it is here."""
    live = _kept.pop(task.continues or task.key, None)
    device = torch.device(task.device)
    while _kept and (len(_kept) >= MOST_FITS or _is_short_of_memory(device)):
        _kept.popitem(last=False)
        settled_bytes(device)
    return live


def keep(key: str, live: LiveFit) -> None:
    _kept[key] = live


def forget_all() -> None:
    _kept.clear()


def _is_short_of_memory(device: torch.device) -> bool:
    on_card = device.type == "cuda"
    held = torch.cuda.memory_allocated(device) if on_card else psutil.Process().memory_info().rss
    return held > MEMORY_SHARE * memory_limit(device)
