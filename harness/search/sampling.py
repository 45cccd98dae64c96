"""Asks Optuna for a trial's settings, as a pure function of the earlier trials."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from harness.model.space import Choice, Settings, Space, Uniform, unconditional
from harness.results.records import Trial
from harness.search.scales import place_of, value_at

# Optuna sees each scale go on this far past its ends, so that an end, such as no dropout at all,
# has a real chance.
OVERHANG = 0.1


def suggest(space: Space, earlier: list[Trial], seed: int) -> Settings:
    """TPE needs no random trials of its own, since the opening has come before it."""
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=1, multivariate=False)
    return ask(sampler, space, earlier)


def ask(sampler: optuna.samplers.BaseSampler, space: Space, earlier: list[Trial]) -> Settings:
    """A new study for each trial: a stored one would not resume exactly after a kill.

    The sampler sees every setting of every trial, so conditions are left to the caller.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges = {name: unconditional(values) for name, values in sorted(space.items())}
    distributions = {name: _distribution(values) for name, values in ranges.items()}
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in earlier:
        known = {name: _to_optuna(trial.settings[name], values) for name, values in ranges.items()}
        study.add_trial(
            optuna.trial.create_trial(params=known, distributions=distributions, value=trial.merit)
        )
    proposed = study.ask(distributions).params
    return {name: _from_optuna(proposed[name], values) for name, values in ranges.items()}


def _distribution(values: Choice | Uniform) -> BaseDistribution:
    if isinstance(values, Choice):
        return CategoricalDistribution(values.values)
    return FloatDistribution(-OVERHANG, 1 + OVERHANG)


def _to_optuna(value: Any, values: Choice | Uniform) -> Any:
    """A value outside the range, as a default or a larger size may be, counts as an end of it."""
    if isinstance(values, Choice):
        return value if value in values else values.values[-1]
    return place_of(values, value) if isinstance(value, int | float) else 0.0


def _from_optuna(value: Any, values: Choice | Uniform) -> Any:
    return value if isinstance(values, Choice) else value_at(values, value)
