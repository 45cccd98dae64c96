"""Asks Optuna for a trial's settings, as a pure function of the earlier trials."""

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from harness.model.space import Choice, LogUniform, Range, Settings
from harness.results.records import Trial

# TPE's own ten would leave a budget of twelve almost wholly random.
RANDOM_TRIALS = 5


def suggest(space: dict[str, Range], earlier: list[Trial], seed: int) -> Settings:
    """A new study for each trial: a stored one would not resume exactly after a kill."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {name: _distribution(values) for name, values in sorted(space.items())}
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in earlier:
        known = {
            name: _nearest(trial.settings[name], values)
            for name, values in space.items()
            if not isinstance(values, Choice) or trial.settings[name] in values
        }
        study.add_trial(
            optuna.trial.create_trial(
                params=known,
                distributions={name: distributions[name] for name in known},
                value=trial.estimate or 0.0,  # a failure counts as the worst score, to be avoided
            )
        )
    return study.ask(distributions).params


def _distribution(values: Range) -> BaseDistribution:
    if isinstance(values, Choice):
        return CategoricalDistribution(values.values)
    return FloatDistribution(values.low, values.high, log=isinstance(values, LogUniform))


def _nearest(value: float, values: Range) -> float:
    """A default may lie outside its range, as a weight decay of 0 does."""
    return value if isinstance(values, Choice) else min(max(value, values.low), values.high)
