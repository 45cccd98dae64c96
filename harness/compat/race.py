"""The search of 0.1: TPE proposes trials, and promising ones are scored on more and more splits."""

import math
from statistics import fmean

from harness.model.space import Settings
from harness.results.records import Trial
from harness.search.problem import Problem, Steps
from harness.search.sampling import suggest
from harness.search.scoring import all_failed, first_splits, score

# How far a trial may trail the best, in standard errors of the score, before it is dropped.
TOLERANCE = 0.5


def race(problem: Problem) -> Steps[tuple[Settings, list[Trial]]]:
    """Return the winner's settings, and all trials.

    Every trial gets a first score before any is finished, so that no fits go into a trial that
    leads only until a better one turns up.
    """
    if problem.trials == 1 or not problem.space:
        return problem.defaults, []
    trials: list[Trial] = []
    given = [{}, *problem.try_first]
    for number in range(problem.trials):
        if number < len(given):
            proposed = given[number]
        else:
            proposed = suggest(problem.space, trials, problem.seed(number))
        trials.append(Trial(settings=problem.completed(proposed), state="complete", scores=[]))
        yield from score(trials[-1], first_splits(problem), is_default=not number)
    best = yield from _finish(trials, problem.splits, problem.val_nodes)
    if best is None:
        raise all_failed(trials)
    return best.settings, trials


def _finish(trials: list[Trial], splits: list[int], nodes: int) -> Steps[Trial | None]:
    """Finish the most promising trial, then each other one for as long as it keeps up."""
    best: Trial | None = None
    for trial in sorted(trials, key=lambda trial: -(trial.estimate or 0)):
        while trial.state == "complete" and (done := len(trial.scores)) < len(splits):
            if best is None:
                yield from score(trial, splits[done:])
                continue
            lead = fmean(trial.scores) - fmean(best.scores[:done])
            if lead < -_margin(fmean(best.scores), nodes, done, len(splits)):
                trial.state, trial.estimate = "dropped", fmean(best.scores) + lead
            else:
                yield from score(trial, [splits[done]])
        if trial.state == "complete" and (not best or fmean(trial.scores) > fmean(best.scores)):
            best = trial
    return best


def _margin(best: float, nodes: int, done: int, splits: int) -> float:
    """The binomial standard error over `done` splits, shrinking to 0 as the splits run out."""
    variance = best * (100 - best) / (nodes * done)
    return TOLERANCE * math.sqrt(variance * (1 - done / splits))
