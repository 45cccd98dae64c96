"""Says which settings to try next, from the trials so far. docs/protocol.md explains the order."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

from harness.model.space import Settings, unconditional
from harness.results.records import Trial
from harness.search.covering import covering
from harness.search.growth import doubled, reached, sizes_in
from harness.search.problem import Problem
from harness.search.sampling import suggest

OPENING_TRIALS = 10
# Growth is first tried after this many trials, and again after as many more.
TRIALS_A_ROUND = 18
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
    yield from untried(_trials("direction", _directions(problem, trials)))
    for end in count(TRIALS_A_ROUND, TRIALS_A_ROUND):
        before = len(trials)
        yield from islice(_trials("optuna", _sampled(problem, trials)), max(end - before, 0))
        yield from untried(_trials("growth", _grown(problem, trials)))
        if len(trials) == before < end:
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


def _directions(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """Direction can be worth twenty points, and other graphs say little about it."""
    if "edges" in problem.space and (leader := reached(problem, trials).leader):
        for direction in unconditional(problem.space["edges"]).extremes:
            yield leader.settings | {"edges": direction}


def _sampled(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """Optuna's proposals, within the sizes that have been reached."""
    while True:
        number, space = len(trials), reached(problem, trials).space
        first_seed = problem.seed + number * MOST_REPEATED
        asked = (suggest(space, trials, first_seed + each) for each in range(MOST_REPEATED))
        # Asking again would slow resuming, and another version of Optuna may answer otherwise.
        candidates = map(problem.completed, chain(problem.remembered[number : number + 1], asked))
        if (settings := next((each for each in candidates if _is_new(each, trials)), None)) is None:
            return
        yield settings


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
