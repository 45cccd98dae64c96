"""Keeps a graph's computed inputs, and what each cost."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

Input = TypeVar("Input")
Costs = dict[Hashable, float]

# Bounds memory when a search visits many directions, hop counts and weightings.
KEPT_INPUTS = 48


class InputCache:
    """`costs` gives the CPU seconds of every input asked for, whether it was there already or not.

    `seconds_spent` counts only the time that was really taken.
    """

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[Any, Costs]] = OrderedDict()
        self.reset_costs()

    def reset_costs(self) -> None:
        self.costs: Costs = {}
        self.seconds_spent = 0.0

    def get(self, key: Hashable, compute: Callable[[], Input]) -> Input:
        if key not in self._kept:
            self._kept[key] = self._compute(key, compute)
            while len(self._kept) > KEPT_INPUTS:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        value, costs = self._kept[key]
        self.costs |= costs
        return value

    def _compute(self, key: Hashable, compute: Callable[[], Input]) -> tuple[Input, Costs]:
        """The input, with its own cost and that of the inputs it was made from."""
        outer, self.costs = self.costs, {}
        started = time.thread_time() - self.seconds_spent
        try:
            # Whether an input was already there must not change a fit's random numbers.
            with torch.random.fork_rng(devices=[]), torch.no_grad():
                value = compute()
            own_seconds = time.thread_time() - self.seconds_spent - started
            self.seconds_spent += own_seconds
            return value, self.costs | {key: own_seconds}
        finally:
            self.costs = outer
