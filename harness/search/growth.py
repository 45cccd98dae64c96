"""A model's size: how it is counted, limited and doubled."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import median
from typing import Any

from harness.model.space import Choice, Integer, Range, Settings, Space, When, unconditional
from harness.results.records import Trial
from harness.search.problem import Problem

# Each doubling past the usual size must gain this many standard errors, or noise alone would lead
# the search to the largest model.
GAIN = 0.5


def sizes_in(problem: Problem) -> list[str]:
    """Return the searched settings that make the model larger."""
    return [
        name
        for name in problem.traits.sizes
        if name in problem.space and all(type(x) is int for x in _bounds(problem.space[name]))
    ]


def log_size(problem: Problem, settings: Settings) -> float:
    """Return a number that rises by 1 when any of the sizes doubles."""
    return sum(math.log2(max(settings[name], 1)) for name in sizes_in(problem))


def leader_of(problem: Problem, trials: list[Trial]) -> Trial | None:
    """Return the trial to build on: the best, once a larger model is charged for its size."""
    opening = [trial for trial in trials if trial.stage not in ("move", "growth", "optuna")]
    usual = median(log_size(problem, trial.settings) for trial in opening)

    def worth(trial: Trial) -> float:
        doublings = max(log_size(problem, trial.settings) - usual, 0)
        return trial.merit - GAIN * doublings * problem.standard_error(trial.merit)

    return max((trial for trial in trials if trial.scores), key=worth, default=None)


def space_up_to(problem: Problem, limits: Mapping[str, int]) -> Space:
    """Return the search space with each size cut at its limit, or to its smallest value."""
    space = problem.ordered_space
    return space | {
        name: _up_to(space[name], max(limit, min(_bounds(space[name]))))
        for name, limit in limits.items()
    }


def doubled(values: Range, size: int) -> int:
    """Return the smallest size on offer that is at least twice as large, or else the largest."""
    largest, wanted = max(_bounds(values)), max(2 * size, 1)
    if isinstance(unconditional(values), Choice):
        return min((each for each in _bounds(values) if each >= wanted), default=largest)
    return min(wanted, largest)


def halved(values: Range, size: int) -> int:
    """Return the largest size on offer that is at most half as large, or else the smallest."""
    smallest = min(size, *_bounds(values))
    if isinstance(unconditional(values), Choice):
        return max((each for each in _bounds(values) if each <= size / 2), default=smallest)
    return max(size // 2, smallest)


def _bounds(values: Range) -> tuple[Any, ...]:
    return unconditional(values).extremes


def _up_to(values: Range, limit: int) -> Range:
    if isinstance(values, When):
        inner = unconditional(_up_to(values.values, limit))
        return When(values.setting, list(values.equals.values), inner)
    if isinstance(values, Integer) and values.low < limit:
        return replace(values, high=min(values.high, limit))
    return Choice(*(each for each in _bounds(values) if each <= limit))
