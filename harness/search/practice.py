"""Practice: an Optuna study on each generated graph, whose winners are then scored on all of them.

Every model earns its opening list in this way, so none has had more care than another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import Any

from optuna.samplers import TPESampler

from harness.model.space import Choice, Settings, Space, Uniform, unconditional, within
from harness.results.practice import Candidate, Practice
from harness.results.records import Trial
from harness.search.covering import covering
from harness.search.growth import log_size, sizes_in, space_up_to
from harness.search.problem import Problem, Steps, side_by_side
from harness.search.proposer import is_new
from harness.search.race import Race
from harness.search.regularisation import less_regularised
from harness.search.sampling import ask, importances
from harness.search.scales import place_of, value_at

# A smaller budget opens with a covering design for every model, and so needs no practice.
FEWEST_TRIALS = 6
DESIGN_A_SETTING = 1.25
# How far a sweep moves a number, as a share of its range.
STEP = 0.25
BATCH = 4  # of TPE's proposals, which race each other
WINNERS_A_GRAPH = 2
# No size goes above this, unless it does so by default. Growth finds larger ones on the real graph.
LARGEST_SIZE = 64
# In points. A list is run on every split of every graph, so its entries should be cheap.
PRICE_OF_DOUBLING = 0.5


def trials_for(space: Space) -> int:
    """Return about how many trials each graph's own study has."""
    return round((DESIGN_A_SETTING + 3) * len(_free(space)))


def expected_fits(space: Space, graphs: int) -> int:
    return graphs * (trials_for(space) + (1 + WINNERS_A_GRAPH) * (graphs - 1))


def practise(problems: dict[str, Problem], names: Sequence[str]) -> Steps[Practice]:
    """Practise on each graph's problem. `names` are the settings that a candidate holds."""
    races = {
        graph: Race(_kept_small(problem), is_hasty=True) for graph, problem in problems.items()
    }
    yield from side_by_side([_race_new(race, [{}]) for race in races.values()])
    # A model whose defaults fail on a graph does not apply to it.
    races = {graph: race for graph, race in races.items() if race.trials[0].scores}
    yield from side_by_side([_explore(race) for race in races.values()])
    pool = _winners(races.values(), names, 1)
    yield from side_by_side([_refine(race, pool) for race in races.values()])
    measured = [importances(race.problem.space, _priced(race)) for race in races.values()]
    pool = _winners(races.values(), names, WINNERS_A_GRAPH)
    yield from side_by_side([_race_new(race, pool) for race in races.values()])
    trials = [trial for race in races.values() for trial in race.trials]
    return Practice(
        graphs=list(races),
        candidates=[
            Candidate(settings=each, scores=[_score_of(each, race) for race in races.values()])
            for each in pool
        ],
        importance={
            name: round(fmean(shares), 3)
            for name in names
            if (shares := [each[name] for each in measured if name in each])
        },
        fits=len(trials),
        seconds=round(sum(trial.seconds for trial in trials), 1),
    )


def _kept_small(problem: Problem) -> Problem:
    """Cut each size, and let no trial have all of them large at once."""
    sizes = sizes_in(problem)
    space = space_up_to(problem, {x: max(LARGEST_SIZE, problem.defaults[x]) for x in sizes})
    ranges: dict[str, Any] = {name: unconditional(space[name]).extremes for name in sizes}
    largest = log_size(problem, {name: max(values) for name, values in ranges.items()})
    limit = max(largest - 2 * (len(sizes) - 1), log_size(problem, problem.defaults))

    def shrink(settings: Settings) -> Settings:
        while log_size(problem, settings) > limit:
            name = max((x for x in sizes if settings[x] > min(ranges[x])), key=settings.__getitem__)
            halved = space_up_to(problem, {name: settings[name] // 2})[name]
            settings = settings | {name: max(unconditional(halved).extremes)}  # type: ignore[type-var]
        return settings

    return replace(problem, space=space, shrink=shrink)


def _explore(race: Race) -> Steps[None]:
    """Try a covering design. Most of it has little regularisation, which hides all else."""
    problem, count = race.problem, DESIGN_A_SETTING * len(_free(race.problem.space))
    design = islice(covering(problem.space, problem.defaults, problem.seed), round(count))
    proposed = [less_regularised(problem, problem.defaults)] + [
        less_regularised(problem, problem.completed(settings)) if number % 3 else settings
        for number, settings in enumerate(design, start=1)
    ]
    yield from _race_new(race, proposed)
    yield from _sweep(race, -STEP)


def _refine(race: Race, others: list[Settings]) -> Steps[None]:
    """Try the other graphs' winners, and then TPE's proposals from all trials so far."""
    yield from _race_new(race, others)
    problem = race.problem
    for number in range(0, len(_free(problem.space)), BATCH):
        sampler = TPESampler(seed=problem.seed + number, n_startup_trials=1, multivariate=True)
        yield from _race_new(race, ask(sampler, problem.space, _priced(race), BATCH))
    yield from _sweep(race, STEP)


def _sweep(race: Race, step: float) -> Steps[None]:
    """Change each setting of the best trial alone, and then make all changes that gained at once.

    TPE seldom leaves a choice that it has settled on, and one wrong switch can cost 30 points.
    """
    best, sizes = max(_priced(race), key=lambda trial: trial.merit), sizes_in(race.problem)
    changes: list[Settings] = []
    for name, values in _free(race.problem.space).items():
        now = best.settings[name]
        if isinstance(values, Choice):
            near = [x for x in values.values if name not in sizes or now / 2 <= x <= 2 * now]
        else:
            steps = (step, -step) if name in sizes else (step,)
            near = [value_at(values, place_of(values, now or 0) + each) for each in steps]
        changes += [{name: value} for value in near if value != now]
    yield from _race_new(race, [best.settings | change for change in changes])
    scores = [_score_of(best.settings | change, race) for change in changes]
    gains = [(score, x) for score, x in zip(scores, changes, strict=True) if score is not None]
    combined = dict(best.settings)
    for score, change in sorted(gains, key=lambda pair: pair[0]):
        combined |= change if score > best.merit else {}
    yield from _race_new(race, [combined])


def _winners(races: Iterable[Race], names: Sequence[str], each: int) -> list[Settings]:
    """Return each graph's best trials. Near copies of a better one would add nothing to a list."""
    pool: list[Settings] = []
    for race in races:
        chosen: list[Settings] = []
        for trial in sorted(_priced(race), key=lambda trial: -trial.merit):
            settings = {name: trial.settings[name] for name in names}
            differences = (sum(settings[x] != other[x] for x in names) for other in chosen)
            if len(chosen) < each and min(differences, default=len(names)) >= len(names) // 3:
                chosen.append(settings)
        pool += [settings for settings in chosen if settings not in pool]
    return pool


def _free(space: Space) -> dict[str, Choice | Uniform]:
    ranges = {name: unconditional(values) for name, values in space.items()}
    return {name: values for name, values in ranges.items() if len(values.extremes) > 1}


def _on_its_graph(settings: Settings, race: Race) -> Settings:
    return race.problem.completed(within(race.problem.space, settings))


def _race_new(race: Race, proposed: list[Settings]) -> Steps[None]:
    batch: list[Trial] = []
    for settings in (_on_its_graph(each, race) for each in proposed):
        if is_new(settings, race.trials + batch):
            batch.append(Trial(settings=settings))
    yield from race.run(batch)


def _priced(race: Race) -> list[Trial]:
    """Return the trials that have a score, each charged for its size."""
    return [
        Trial(
            settings=trial.settings,
            estimate=trial.merit - PRICE_OF_DOUBLING * log_size(race.problem, trial.settings),
        )
        for trial in race.trials
        if trial.scores
    ]


def _score_of(settings: Settings, race: Race) -> float | None:
    settings = _on_its_graph(settings, race)
    return next((round(x.merit, 1) for x in _priced(race) if x.settings == settings), None)
