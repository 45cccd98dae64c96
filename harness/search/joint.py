"""The joint search. docs/protocol.md explains its stages.

It opens with unlike trials, so that settings that help only together can meet. It then moves the
best trial one setting at a time, lets Optuna refine it, and holds a contest among the best.
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice

from harness.model.space import Settings
from harness.results.records import Trial
from harness.search.contest import (
    close_to_the_best,
    contest,
    lowest_close_score,
    place_behind,
    ranked,
)
from harness.search.covering import covering
from harness.search.moves import bold_moves, opposite_moves
from harness.search.problem import Problem, Steps
from harness.search.sampling import suggest, suggest_by_gp
from harness.search.scoring import first_splits, score

# The shares of the budget at which the opening ends, and at which the sweep must.
OPENING_ENDS, SWEEP_ENDS = 1 / 3, 3 / 4
# One value of these can be worth twenty points.
GRAPH_FORM = ("edges", "features")
# After this many proposals in a row that were all tried before, the space is taken to be spent.
MOST_REPEATED = 20


def joint(problem: Problem) -> Steps[tuple[Settings, list[Trial]]]:
    """Return the winner's settings, and all trials."""
    if problem.trials == 1 or not problem.space:
        return problem.defaults, []
    trials: list[Trial] = []
    for settings in islice(_proposals(problem, trials), problem.trials):
        yield from _screen(problem, trials, settings)
    winner = yield from contest(problem, trials)
    place_behind(winner, trials)
    return winner.settings, trials


def challenge(
    problem: Problem, trials: list[Trial], chosen: Settings, challengers: Sequence[Settings]
) -> Steps[Settings]:
    """Add the `challengers` to the trials of a finished search, and return the new winner."""
    entrants = [next(trial for trial in trials if trial.settings == chosen)]
    for settings in _untried(problem, trials, iter(challengers)):
        yield from _screen(problem, trials, settings)
        entrants.append(trials[-1])
    if len(entrants) == 1:
        return chosen
    winner = yield from contest(problem, entrants)
    place_behind(winner, trials)
    return winner.settings


def _screen(problem: Problem, trials: list[Trial], settings: Settings) -> Steps[None]:
    """Give a trial its first score. It may give up once it cannot come close to the leader's."""
    splits, bars = first_splits(problem), []
    if leader := _leader(problem, trials):
        leading = leader.scores[: len(splits)]
        bars = [lowest_close_score(each, problem.val_nodes) for each in leading]
    trials.append(Trial(settings=settings, state="complete", scores=[]))
    yield from score(trials[-1], splits, is_default=len(trials) == 1, bars=bars)


def _leader(problem: Problem, trials: list[Trial]) -> Trial | None:
    return next(iter(ranked(trials, len(first_splits(problem)))), None)


def _proposals(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """New settings to try. Each is scored, and added to `trials`, before the next is made."""

    def until(share: float, stage: Iterator[Settings]) -> Iterator[Settings]:
        room = max(round(share * problem.trials) - len(trials), 0)
        return islice(_untried(problem, trials, stage), room)

    yield from _untried(problem, trials, iter([{}, *problem.try_first]))
    centre = leader.settings if (leader := _leader(problem, trials)) else problem.defaults
    yield from until(OPENING_ENDS, covering(problem, centre, [each.settings for each in trials]))
    yield from until(SWEEP_ENDS, _sweep(problem, trials))
    yield from _sampled(problem, trials)


def _untried(
    problem: Problem, trials: list[Trial], proposals: Iterator[Settings]
) -> Iterator[Settings]:
    for settings in map(problem.completed, proposals):
        if all(trial.settings != settings for trial in trials):
            yield settings


def _sweep(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """The graph's form comes first, and again last, since the other settings change its worth."""
    form = [name for name in GRAPH_FORM if name in problem.space]
    others = [name for name in problem.space if name not in form]
    for name in [*form, *others, *form]:
        if (leader := _leader(problem, trials)) is None:
            return
        values, start, trials_before = problem.space[name], leader.settings, len(trials)
        for value in bold_moves(values, start[name]):
            yield start | {name: value}
        # A number that loses clearly in one direction matters, and may gain in the other.
        close = close_to_the_best(trials, len(first_splits(problem)), problem.val_nodes)
        if len(trials) > trials_before and trials[-1] not in close:
            for value in opposite_moves(values, start[name]):
                yield start | {name: value}


def _sampled(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """From Optuna's Gaussian process, or from its TPE where the process would repeat a trial."""

    def candidates(number: int) -> Iterator[Settings]:
        # Fitting the process again would slow resuming, and its last digits vary by installation.
        yield from problem.remembered[number : number + 1]
        if _leader(problem, trials):
            yield suggest_by_gp(problem.space, trials, problem.seed(number))
        for attempt in range(MOST_REPEATED):
            yield suggest(problem.space, trials, problem.seed(number) + attempt)

    for number in count(len(trials)):
        if (settings := next(_untried(problem, trials, candidates(number)), None)) is None:
            return
        yield settings
