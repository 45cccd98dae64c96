"""Moves every kind of noise at once. Dropouts hide each other's harm, so one alone shows little."""

from typing import Any

from harness.model.space import Choice, Range, Settings, Uniform, unconditional
from harness.search.problem import Problem
from harness.search.scales import place_of, value_at

# A move goes this far towards an end of each range.
BOLDNESS = 0.8
SOME = 0.2  # of a range
LOW, HIGH = 0.0, 1.0


def less_regularised(problem: Problem, settings: Settings) -> Settings:
    ends = {name: LOW if rises else HIGH for name, rises in problem.traits.noise.items()}
    return _moved(problem, settings, ends | {"weight_decay": LOW})  # the harness's own setting


def more_noisy(problem: Problem, settings: Settings) -> Settings:
    """The weight decay stays, since the top of its range stops most networks from learning."""
    ends = {name: HIGH if rises else LOW for name, rises in problem.traits.noise.items()}
    return _moved(problem, settings, ends)


def with_some_noise(problem: Problem, settings: Settings) -> Settings:
    """Raise each kind of noise that is next to nothing, and leave the others."""
    raised = dict(settings)
    for name, rises in problem.traits.noise.items():
        if name in problem.space and isinstance(
            values := unconditional(problem.space[name]), Uniform
        ):
            place = place_of(values, settings[name] or 0)
            if (place if rises else 1 - place) < SOME / 2:
                raised[name] = value_at(values, SOME if rises else 1 - SOME)
    return raised


def _moved(problem: Problem, settings: Settings, ends: dict[str, float]) -> Settings:
    return settings | {
        name: _towards(problem.space[name], settings[name] or 0, end)
        for name, end in ends.items()
        if name in problem.space
    }


def _towards(values: Range, value: float, end: float) -> float:
    if isinstance(plain := unconditional(values), Choice):
        numbers: list[Any] = [each for each in plain.values if each is not None]
        return (max if end == HIGH else min)(numbers, default=value)
    return value_at(plain, (1 - BOLDNESS) * place_of(plain, value) + BOLDNESS * end)
