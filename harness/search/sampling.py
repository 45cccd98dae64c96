"""Asks Optuna for a trial's settings, as a pure function of the earlier trials."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from harness.model.space import (
    Choice,
    Integer,
    LogUniform,
    Settings,
    Space,
    Uniform,
    When,
    unconditional,
)
from harness.results.records import Trial

# TPE's own ten would leave a budget of twelve almost wholly random. The defaults count as one.
RANDOM_TRIALS = 5
# A log range that includes 0 goes on this many times lower, and all of that stretch stands for 0.
ZERO_STRETCH = 10


def suggest(space: Space, earlier: list[Trial], seed: int) -> Settings:
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
    # A failure counts as the worst score, to be avoided.
    return ask(sampler, space, [(trial.settings, trial.estimate or 0.0) for trial in earlier])


def suggest_by_gp(space: Space, earlier: list[Trial], seed: int) -> Settings:
    """The process sees every setting of every trial, so conditions are left to the caller."""
    scores = [trial.estimate for trial in earlier if trial.estimate is not None] or [0.0]
    # Hopeless trials count as only somewhat poor, or their depth is all that the process learns.
    floor = float(np.quantile(scores, 0.25))
    plain: Space = {name: unconditional(values) for name, values in space.items()}
    scored = [
        (_within(trial.settings, plain), max(trial.estimate or floor, floor)) for trial in earlier
    ]
    with warnings.catch_warnings(action="ignore"):
        return ask(optuna.samplers.GPSampler(seed=seed, n_startup_trials=2), plain, scored)


def _within(settings: Settings, space: Space) -> Settings:
    """One default outside its range would hide that setting from the process in every trial."""
    ranges = {name: unconditional(values) for name, values in space.items()}
    return {
        name: settings[name] if _is_known(settings[name], values) else values.extremes[0]
        for name, values in ranges.items()
    }


def ask(
    sampler: optuna.samplers.BaseSampler, space: Space, scored: Sequence[tuple[Settings, float]]
) -> Settings:
    """A new study for each trial: a stored one would not resume exactly after a kill."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges = {name: unconditional(values) for name, values in sorted(space.items())}
    distributions = {name: _distribution(values) for name, values in ranges.items()}
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for settings, score in scored:
        known = {
            name: _to_optuna(settings[name], ranges[name])
            for name, values in space.items()
            if _is_known(settings[name], ranges[name])
            and (not isinstance(values, When) or values.applies(settings))
        }
        study.add_trial(
            optuna.trial.create_trial(
                params=known,
                distributions={name: distributions[name] for name in known},
                value=score,
            )
        )
    proposed = study.ask(distributions).params
    return {name: _from_optuna(value, ranges[name]) for name, value in proposed.items()}


def _distribution(values: Choice | Uniform) -> BaseDistribution:
    if isinstance(values, Choice):
        return CategoricalDistribution(values.values)
    if isinstance(values, Integer):
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    low = values.low / ZERO_STRETCH if _includes_zero(values) else values.low
    return FloatDistribution(low, values.high, log=isinstance(values, LogUniform))


def _includes_zero(values: Choice | Uniform) -> bool:
    return isinstance(values, LogUniform) and values.or_zero


def _is_known(value: Any, values: Choice | Uniform) -> bool:
    return value in values if isinstance(values, Choice) else isinstance(value, int | float)


def _to_optuna(value: Any, values: Choice | Uniform) -> Any:
    """A default may lie outside its range, as a weight decay of 0 does."""
    if isinstance(values, Choice):
        return value
    if value == 0 and _includes_zero(values):
        return values.low / ZERO_STRETCH**0.5
    return min(max(value, values.low), values.high)


def _from_optuna(value: Any, values: Choice | Uniform) -> Any:
    return (
        0.0 if isinstance(values, LogUniform) and values.or_zero and value < values.low else value
    )
