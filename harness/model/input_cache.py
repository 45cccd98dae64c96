"""Keeps a graph's computed inputs, and what each cost."""

import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from harness.model.randomness import own_streams
from harness.model.space import Value

Input = TypeVar("Input")


class InputKey(NamedTuple):
    compute: Callable[..., Any]
    arguments: tuple[Hashable, ...]
    edges: str
    features: str
    columns: Hashable = None  # those of a node encoding, if the input can depend on them

    @property
    def seed(self) -> int:
        """The same in every process, which rules out `hash` and the repr of most objects."""
        plain = [each for each in self.arguments if isinstance(each, Value)]
        return zlib.crc32(repr([getattr(self.compute, "__qualname__", ""), plain]).encode())


Costs = dict[InputKey, float]
Fitted = dict[str, np.ndarray]

# Bounds memory when a search visits many directions, hop counts and weightings.
KEPT_INPUTS = 48


class InputCache:
    """`costs` gives the CPU seconds of every input asked for, whether it was there already or not,
    and `fitted` likewise has what `Graph.fitted` gave in making them.

    `seconds_spent` counts only the time that was really taken. Once a fit has seen labels, its
    cache is `private`: what its own functions compute then is kept from every other fit.
    """

    def __init__(self) -> None:
        self._kept: OrderedDict[InputKey, tuple[Any, Costs, Fitted]] = OrderedDict()
        self.private = False
        self.reset_costs()

    def __deepcopy__(self, memo: object) -> "InputCache":
        return self  # a copied model needs no copy of every input

    def reset_costs(self) -> None:
        self.costs: Costs = {}
        self.fitted: Fitted = {}
        self.seconds_spent = 0.0

    def get(self, key: InputKey, compute: Callable[[], Input]) -> Input:
        if key not in self._kept:
            self._kept[key] = self._compute(key, compute)
            while len(self._kept) > KEPT_INPUTS:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        value, costs, fitted = self._kept[key]
        self.costs |= costs
        self.fitted |= fitted
        return value

    def _compute(self, key: InputKey, compute: Callable[[], Input]) -> tuple[Input, Costs, Fitted]:
        """The input, with its own cost and that of the inputs it was made from."""
        outer = self.costs, self.fitted
        self.costs, self.fitted = {}, {}
        started = time.process_time() - self.seconds_spent
        try:
            # Which fit computes an input must change neither the input nor that fit.
            with own_streams(key.seed), torch.inference_mode(False), torch.no_grad():
                value = compute()
            own_seconds = time.process_time() - self.seconds_spent - started
            self.seconds_spent += own_seconds
            return value, self.costs | {key: own_seconds}, self.fitted
        finally:
            self.costs, self.fitted = outer
