"""Asks Optuna for a trial's settings, as a pure function of the earlier trials."""

import warnings
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.samplers import BaseSampler, TPESampler

from harness.model.space import Choice, Settings, Space, Uniform, unconditional
from harness.results.records import Trial
from harness.search.scales import place_of, value_at

# Optuna sees each scale go on this far past its ends, so that an end, such as no dropout at all,
# has a real chance.
OVERHANG = 0.1
FEWEST_FOR_IMPORTANCE = 8


def suggest(space: Space, earlier: list[Trial], seed: int) -> Settings:
    """Ask TPE for settings. It needs no random trials, since the opening has come before it."""
    sampler = TPESampler(seed=seed, n_startup_trials=1, multivariate=False)
    return ask(sampler, space, earlier)[0]


def ask(sampler: BaseSampler, space: Space, earlier: list[Trial], count: int = 1) -> list[Settings]:
    """Return the sampler's next proposals. It sees every setting, so the caller applies `When`."""
    study, distributions = _study_of(space, earlier, sampler)
    return [
        {
            name: _from_optuna(proposed[key], unconditional(space[name]))
            for key, name in zip(distributions, space, strict=True)
        }
        for proposed in (study.ask(distributions).params for _ in range(count))
    ]


def importances(space: Space, trials: list[Trial]) -> dict[str, float]:
    """Return each setting's share in telling the best trials from the rest, by PED-ANOVA."""
    if len(trials) < FEWEST_FOR_IMPORTANCE:
        return {}
    study, distributions = _study_of(space, trials)
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: found.get(key, 0.0) for key, name in zip(distributions, space, strict=True)}


def _study_of(
    space: Space, trials: list[Trial], sampler: BaseSampler | None = None
) -> tuple[optuna.Study, dict[str, BaseDistribution]]:
    """Make a new study of these trials. A stored one would not resume exactly after a kill.

    Optuna sorts settings by name, so it is given their places instead.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges = {f"{place:03}": (name, unconditional(space[name])) for place, name in enumerate(space)}
    distributions = {key: _distribution(values) for key, (_, values) in ranges.items()}
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in trials:
        known = {k: _to_optuna(trial.settings[name], each) for k, (name, each) in ranges.items()}
        study.add_trial(
            optuna.trial.create_trial(params=known, distributions=distributions, value=trial.merit)
        )
    return study, distributions


def _distribution(values: Choice | Uniform) -> BaseDistribution:
    if isinstance(values, Choice):
        return CategoricalDistribution(values.values)
    return FloatDistribution(-OVERHANG, 1 + OVERHANG)


def _to_optuna(value: Any, values: Choice | Uniform) -> Any:
    """Put a value on Optuna's scale.

    One outside the range, as a default may be, counts as an end.
    """
    if isinstance(values, Choice):
        return value if value in values else values.values[-1]
    return place_of(values, value) if isinstance(value, int | float) else 0.0


def _from_optuna(value: Any, values: Choice | Uniform) -> Any:
    return value if isinstance(values, Choice) else value_at(values, value)
