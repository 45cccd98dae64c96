"""Says which settings to try next, from the trials so far. docs/protocol.md explains the order."""

import math
import random
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import fmean

from harness.model.space import Settings, Uniform, unconditional
from harness.results.records import Trial
from harness.search.covering import covering
from harness.search.growth import doubled, halved, leader_of, sizes_in, space_up_to
from harness.search.problem import TRIAL_PATIENCES, Problem
from harness.search.race import Race
from harness.search.regularisation import less_regularised, more_noisy, with_some_noise
from harness.search.sampling import suggest
from harness.search.scales import place_of, value_at

OPENING_TRIALS = 10
# Of those, at most so many come from --starts.
MOST_STARTS = 5
# The harness gives every model these settings, whose best value is a property of the graph.
GRAPH_VIEWS = ("edges", "features")
# A leader that learns too slowly gets a learning rate that is higher by this share of its range.
FASTER = 0.4
# Growth gets another turn after this many of Optuna's trials.
SAMPLED_A_ROUND = 6
# With so few trials, TPE over all settings at once seldom comes near the leader.
CHANGED_AT_ONCE = 3
# A number moves by at most this share of its range. Most longer steps end at chance.
LONGEST_STEP = 0.25
# After this many proposals in a row that were all tried before, the space is taken to be spent.
MOST_REPEATED = 20


def proposals(problem: Problem, race: Race) -> Iterator[list[Trial]]:
    """Yield batches of trials. Each is to be raced before the next is asked for."""

    def one_by_one(stage: str, proposed: Iterable[Settings]) -> Iterator[list[Trial]]:
        for settings in map(problem.completed, proposed):
            if is_new(settings, race.trials):
                yield [Trial(settings=settings, stage=stage)]

    yield opening(problem)
    yield from one_by_one("move", _faster(problem, race))
    yield from one_by_one("move", _other_views(problem, race))
    yield from one_by_one("move", _other_noise(problem, race))
    while True:
        before = len(race.runners)
        yield from one_by_one("growth", _grown(problem, race))
        yield from islice(one_by_one("optuna", _sampled(problem, race)), SAMPLED_A_ROUND)
        if len(race.runners) == before:
            return


def is_new(settings: Settings, trials: list[Trial]) -> bool:
    return all(trial.settings != settings for trial in trials)


def opening(problem: Problem) -> list[Trial]:
    """Return the defaults and the lists. A covering design gives whatever they leave open."""
    small = space_up_to(problem, {name: 2 * problem.defaults[name] for name in sizes_in(problem)})
    design = covering(small, problem.defaults, problem.seed)
    starts = random.Random(problem.seed).sample(problem.starts, len(problem.starts))
    stages = {
        "declared": [{}, *problem.try_first],
        "starts": (next(design) | each for each in starts[:MOST_STARTS]),
        "list": (next(design) | each for each in problem.opening_list),
        "design": islice(design, MOST_REPEATED * OPENING_TRIALS),
    }
    trials: list[Trial] = []
    for stage, proposed in stages.items():
        for settings in proposed:
            if stage != "declared" and len(trials) >= min(OPENING_TRIALS, problem.trials):
                return trials
            if is_new(settings := problem.completed(settings), trials):
                trials.append(Trial(settings=settings, stage=stage))
    return trials


def _faster(problem: Problem, race: Race) -> Iterator[Settings]:
    """Yield the leader with a higher learning rate, if it was still gaining when time ran out."""
    if "lr" not in problem.space or not (leader := leader_of(problem, race.trials)):
        return
    (fits,) = (runner.fits for runner in race.runners if runner.trial is leader)
    limit, rates = TRIAL_PATIENCES * problem.patience, unconditional(problem.space["lr"])
    if isinstance(rates, Uniform) and all(fit.epochs - fit.warmup_epochs >= limit for fit in fits):
        yield leader.settings | {
            "lr": value_at(rates, place_of(rates, leader.settings["lr"]) + FASTER)
        }


def _other_views(problem: Problem, race: Race) -> Iterator[Settings]:
    for name in GRAPH_VIEWS:
        if name in problem.space and (leader := leader_of(problem, race.trials)):
            values = unconditional(problem.space[name]).extremes
            yield from (leader.settings | {name: value} for value in values)


def _other_noise(problem: Problem, race: Race) -> Iterator[Settings]:
    for regularised in (less_regularised, more_noisy):
        if leader := leader_of(problem, race.trials):
            yield regularised(problem, leader.settings)


def _sampled(problem: Problem, race: Race) -> Iterator[Settings]:
    while True:
        trials = race.trials
        first_seed = problem.seed + len(trials) * MOST_REPEATED
        asked = (_changed(problem, trials, first_seed + each) for each in range(MOST_REPEATED))
        # Asking again would slow resuming, and another version of Optuna may answer otherwise.
        candidates = map(problem.completed, chain(problem.remembered[len(trials) :][:1], asked))
        if (settings := next((each for each in candidates if is_new(each, trials)), None)) is None:
            return
        yield settings


def _changed(problem: Problem, trials: list[Trial], seed: int) -> Settings:
    """Return the leader with Optuna's values for a few settings, drawn by their importance."""
    leader = leader_of(problem, trials)
    base = leader.settings if leader else problem.defaults
    space = space_up_to(problem, {name: base[name] for name in sizes_in(problem)})
    if leader is None:
        return suggest(space, trials, seed)
    draw, usual = random.Random(seed), fmean(problem.importance.values() or [1.0])

    def turn(name: str) -> float:
        return draw.expovariate(usual + problem.importance.get(name, usual))

    free = [name for name, each in space.items() if len(unconditional(each).extremes) > 1]
    names = sorted(free, key=turn)[:CHANGED_AT_ONCE]
    changes = suggest({name: space[name] for name in names}, trials, seed)
    for name in changes:
        if isinstance(values := unconditional(space[name]), Uniform):
            now, wanted = (place_of(values, each[name] or 0) for each in (base, changes))
            if abs(wanted - now) > LONGEST_STEP:
                step = math.copysign(draw.uniform(0, LONGEST_STEP), wanted - now)
                changes[name] = value_at(values, now + step)
    return base | changes


def _grown(problem: Problem, race: Race) -> Iterator[Settings]:
    """Yield the leader with one size doubled, again and again while that makes a new leader.

    The size that matters most is first doubled at the others' expense. That costs no more, and
    finds the deep and narrow network where a deep and wide one would overfit.
    """
    sizes = sorted(sizes_in(problem), key=lambda name: -problem.importance.get(name, 0))
    trades = [(sizes[0], sizes[1:])] if sizes[1:] else []
    for name, others in [*trades, *((each, []) for each in sizes)]:
        grown_from = None
        while (leader := leader_of(problem, race.trials)) and leader is not grown_from:
            grown_from, now = leader, leader.settings
            if (larger := doubled(problem.space[name], now[name])) > now[name]:
                grown = now | {x: halved(problem.space[x], now[x]) for x in others} | {name: larger}
                yield grown
                if others and leader_of(problem, race.trials) is leader:  # it may have overfitted
                    yield with_some_noise(problem, grown)
