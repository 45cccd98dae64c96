"""The search of 0.2: move one setting at a time, go on by a Gaussian process, compare the best."""

from collections.abc import Iterator
from statistics import fmean

from harness.compat.moves import Moves, alternatives, in_order, other_way
from harness.model.space import Settings
from harness.results.records import Trial
from harness.search.problem import Problem, Steps
from harness.search.sampling import suggest, suggest_by_gp
from harness.search.scoring import all_failed, first_splits, score, standard_error

FINALISTS = 3
FURTHER_SPLITS = 3
# How far a finalist may trail the leader, in standard errors of the score.
TOLERANCE = 1.5


def staged(problem: Problem) -> Steps[tuple[Settings, list[Trial]]]:
    """Return the winner's settings, and all trials."""
    if problem.trials == 1 or not problem.space:
        return problem.defaults, []
    trials: list[Trial] = []
    proposals = _proposals(problem, trials)
    while len(trials) < problem.trials:
        settings = problem.completed(next(proposals))
        bars = _bars(trials, problem.val_nodes)
        trials.append(Trial(settings=settings, state="complete", scores=[]))
        yield from score(trials[-1], first_splits(problem), len(trials) == 1, bars)
    winner = yield from _compare(problem, trials)
    return winner.settings, trials


def _proposals(problem: Problem, trials: list[Trial]) -> Iterator[Settings]:
    """`trials` has grown by one each time that this goes on."""
    yield from ({}, *problem.try_first)
    while all(trial.state == "failed" for trial in trials):  # there is nothing to move from
        yield suggest(problem.space, trials, problem.seed(len(trials)))
    for name in in_order(problem.space, problem.defaults, problem.trials - len(trials)):
        best, before = _ranked(trials)[0].settings, len(trials)
        yield from _untried(problem, trials, best, name, alternatives)
        # A number that loses clearly in one direction matters, and may gain in the other.
        if len(trials) > before and trials[-1] not in _close(_ranked(trials), problem.val_nodes):
            yield from _untried(problem, trials, best, name, other_way)
    while True:
        if len(trials) < len(problem.remembered):  # fitting the process again would slow resuming
            yield problem.remembered[len(trials)]
        else:
            yield suggest_by_gp(problem.space, trials, problem.seed(len(trials)))


def _untried(
    problem: Problem, trials: list[Trial], start: Settings, name: str, moves: Moves
) -> Iterator[Settings]:
    for value in moves(problem.space, name, start[name]):
        moved = problem.completed(start | {name: value})
        if all(trial.settings != moved for trial in trials):
            yield moved


def _bars(trials: list[Trial], nodes: int) -> list[float]:
    """On each split, the score below which a trial would be too far behind to be compared."""
    leading = _ranked(trials)[0].scores if trials else []
    return [max(each - TOLERANCE * standard_error(each, nodes), 0) for each in leading]


def _ranked(trials: list[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: -fmean(trial.scores) if trial.state != "failed" else 1)


def _compare(problem: Problem, trials: list[Trial]) -> Steps[Trial]:
    """Score the close ones on further splits. A sole survivor needs no more."""
    done = len(first_splits(problem))
    left = _close(_ranked(_distinct(trials)), problem.val_nodes)[:FINALISTS]
    for start in range(done, min(done * (1 + FURTHER_SPLITS), len(problem.splits)), done):
        if len(left) > 1:
            for trial in left:
                yield from score(trial, problem.splits[start : start + done])
            left = _close(_ranked(left), problem.val_nodes)
    left = left or _close(_ranked(trials), problem.val_nodes)  # if every finalist went on to fail
    if not left:
        raise all_failed(trials)
    for trial in trials:
        if trial.state == "complete" and trial is not left[0]:
            # Splits differ in how hard they are, so each is placed by its gap on its own splits.
            gap = fmean(left[0].scores[: len(trial.scores)]) - fmean(trial.scores)
            trial.estimate = fmean(left[0].scores) - max(gap, 0)
            trial.state = "complete" if any(trial is each for each in left) else "dropped"
    return left[0]


def _distinct(trials: list[Trial]) -> list[Trial]:
    """The best trial of each setting. It takes the place of the worst, which decides any tie."""
    distinct: dict[str, Trial] = {}
    for trial in reversed(_ranked(trials)):
        distinct[repr(trial.settings)] = trial
    return list(reversed(distinct.values()))


def _close(ranked: list[Trial], nodes: int) -> list[Trial]:
    scored = [trial for trial in ranked if trial.state != "failed"]
    if not scored:
        return []
    best = fmean(scored[0].scores)
    margin = TOLERANCE * standard_error(best, nodes * len(scored[0].scores))
    return [trial for trial in scored if fmean(trial.scores) >= best - margin]
