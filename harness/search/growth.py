"""How large a search may make its model. It starts small, and grows only while that gains."""

import math
from dataclasses import dataclass, replace
from typing import Any

from harness.model.space import Choice, Integer, Range, Settings, Space, When, unconditional
from harness.results.records import Trial
from harness.search.problem import Problem

# The settings that a fit's cost grows with, in the order of growing them, and their first limits.
FIRST_LIMITS = {"depth": 4, "hops": 3, "width": 64}
# A larger model must gain this many standard errors, or noise alone would lead to the largest.
GAIN = 0.5


@dataclass(frozen=True)
class Reach:
    """The best trial whose size has paid, the limits that this has earned, and the space within."""

    leader: Trial | None
    limits: dict[str, int]
    space: Space

    def limited(self, settings: Settings) -> Settings:
        over = [name for name, limit in self.limits.items() if settings[name] > limit]
        return settings | {name: max(_bounds(self.space[name])) for name in over}


def sizes_in(problem: Problem) -> list[str]:
    def is_a_size(name: str) -> bool:
        values = [problem.defaults[name], *_bounds(problem.space[name])]
        return all(type(value) is int for value in values)

    return [name for name in FIRST_LIMITS if name in problem.space and is_a_size(name)]


def reached(problem: Problem, trials: list[Trial]) -> Reach:
    limits = {
        name: max(FIRST_LIMITS[name], problem.defaults[name], min(_bounds(problem.space[name])))
        for name in sizes_in(problem)
    }
    leader, best = None, -math.inf
    for trial in trials:
        if (score := trial.estimate) is None:
            continue
        grown = {name: max(limit, trial.settings[name]) for name, limit in limits.items()}
        if score > best + (0 if grown == limits else GAIN * problem.standard_error(score)):
            leader, best, limits = trial, score, grown
    within = {name: _up_to(problem.space[name], limit) for name, limit in limits.items()}
    return Reach(leader, limits, problem.space | within)


def doubled(values: Range, size: int) -> int:
    """The smallest size on offer that is at least twice as large, or else the largest."""
    largest, wanted = max(_bounds(values)), max(2 * size, 1)
    if isinstance(unconditional(values), Choice):
        return min((each for each in _bounds(values) if each >= wanted), default=largest)
    return min(wanted, largest)


def _bounds(values: Range) -> tuple[Any, ...]:
    return unconditional(values).extremes


def _up_to(values: Range, limit: int) -> Range:
    if isinstance(values, When):
        inner = unconditional(_up_to(values.values, limit))
        return When(values.setting, list(values.equals.values), inner)
    if isinstance(values, Integer) and values.low < limit:
        return replace(values, high=min(values.high, limit))
    return Choice(*(each for each in _bounds(values) if each <= limit))
