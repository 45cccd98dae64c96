"""Says which settings to try next, from the trials so far. docs/protocol.md explains the order."""

import random
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from harness.model.space import Settings, Uniform, unconditional
from harness.results.records import Trial
from harness.search.covering import covering
from harness.search.growth import Reach, doubled, reached, sizes_in
from harness.search.problem import Problem
from harness.search.sampling import suggest
from harness.search.scales import place_of, value_at

OPENING_TRIALS = 10
# Growth gets another turn after this many of Optuna's trials.
SAMPLED_A_ROUND = 6
# Two trials move every dropout at once, this far towards either end of its range. Dropouts hide
# each other's harm, so that changing one at a time shows little.
BOLDNESS = 0.8
# With so few trials, TPE over all settings at once seldom comes near the leader.
CHANGED_AT_ONCE = 3
# After this many proposals in a row that were all tried before, the space is taken to be spent.
MOST_REPEATED = 20


def proposals(problem: Problem, trials: list[Trial]) -> Iterator[Trial]:
    """Each is to be scored, and added to `trials`, before the next is asked for."""

    def untried(stage: Iterable[Trial]) -> Iterator[Trial]:
        for trial in stage:
            trial.settings = problem.completed(trial.settings)
            if _is_new(trial.settings, trials):
                yield trial

    yield from untried(_trials("declared", [{}, *problem.try_first]))
    yield from islice(untried(_opening(problem)), max(OPENING_TRIALS - len(trials), 0))
    yield from untried(_trials("move", _bold_moves(problem, trials)))
    while True:
        before = len(trials)
        yield from untried(_trials("growth", _grown(problem, trials)))
        yield from islice(_trials("optuna", _sampled(problem, trials)), SAMPLED_A_ROUND)
        if len(trials) == before:
            return


def _trials(stage: str, proposed: Iterable[Settings]) -> Iterator[Trial]:
    return (Trial(settings=settings, stage=stage) for settings in proposed)


def _is_new(settings: Settings, trials: list[Trial]) -> bool:
    return all(trial.settings != settings for trial in trials)


def _opening(problem: Problem) -> Iterator[Trial]:
    """The list, at small sizes. A covering design gives whatever the list does not."""
    small = reached(problem, [])
    design = islice(covering(small.space, problem.seed), MOST_REPEATED * OPENING_TRIALS)
    listed = (
        Trial(settings=small.limited(rest | each.settings), stage="list", origins=each.origins)
        for each, rest in zip(problem.opening_list, design, strict=False)
    )
    return chain(listed, _trials("design", design))


def _bold_moves(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """Each can be worth many points, and other graphs say little about them."""
    ranges = {name: unconditional(values) for name, values in problem.space.items()}
    for name in ("edges", "features"):
        if name in ranges and (leader := reached(problem, trials).leader):
            yield from (leader.settings | {name: value} for value in ranges[name].extremes)
    # A weight decay at the top of its range stops most networks from learning at all.
    for end, kinds in ((0.0, ("dropout", "decay")), (1.0, ("dropout",))):
        if leader := reached(problem, trials).leader:
            yield leader.settings | {
                name: _moved(values, leader.settings[name] or 0, end)
                for name, values in ranges.items()
                if name.endswith(kinds) and isinstance(values, Uniform)
            }


def _moved(values: Uniform, value: float, end: float) -> float:
    return value_at(values, (1 - BOLDNESS) * place_of(values, value) + BOLDNESS * end)


def _sampled(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    while True:
        number, reach = len(trials), reached(problem, trials)
        first_seed = problem.seed + number * MOST_REPEATED
        asked = (_changed(reach, trials, first_seed + each) for each in range(MOST_REPEATED))
        # Asking again would slow resuming, and another version of Optuna may answer otherwise.
        candidates = map(problem.completed, chain(problem.remembered[number : number + 1], asked))
        if (settings := next((each for each in candidates if _is_new(each, trials)), None)) is None:
            return
        yield settings


def _changed(reach: Reach, trials: list[Trial], seed: int) -> Settings:
    """The leader, with Optuna's values for a few of its settings, within the sizes reached."""
    if reach.leader is None:
        return suggest(reach.space, trials, seed)
    draw = random.Random(seed)
    free = [name for name, each in reach.space.items() if len(unconditional(each).extremes) > 1]
    names = sorted(free, key=lambda _: draw.random())[:CHANGED_AT_ONCE]
    return reach.leader.settings | suggest({n: reach.space[n] for n in names}, trials, seed)


def _grown(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """The leader with one size doubled, again and again while that makes a new leader."""
    for name in sizes_in(problem):
        largest = max(trial.settings[name] for trial in trials)
        while leader := reached(problem, trials).leader:
            size = doubled(problem.space[name], leader.settings[name])
            if size <= largest:
                break
            largest = size
            yield leader.settings | {name: size}
