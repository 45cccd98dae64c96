"""Chooses among the best trials, on splits that did not pick them."""

from statistics import fmean

from harness.results.records import Trial
from harness.search.problem import Problem, Steps
from harness.search.scoring import all_failed, first_splits, score, standard_error

# How many trials may enter each round. A round has as many splits as a trial's first score.
ENTRANTS = (4, 3, 2)
# How far a trial may trail the leader, in standard errors of the score, and stay in.
TOLERANCE = 1.5


def ranked(trials: list[Trial], splits: int) -> list[Trial]:
    """Those that have not failed, best first, by their mean on the first `splits` splits."""
    scored = [trial for trial in trials if trial.state != "failed"]
    return sorted(scored, key=lambda trial: -fmean(trial.scores[:splits]))


def lowest_close_score(leading: float, nodes: int) -> float:
    return max(leading - TOLERANCE * standard_error(leading, nodes), 0)


def close_to_the_best(trials: list[Trial], splits: int, val_nodes: int) -> list[Trial]:
    order = ranked(trials, splits)
    if not order:
        return []
    lowest = lowest_close_score(fmean(order[0].scores[:splits]), val_nodes * splits)
    return [trial for trial in order if fmean(trial.scores[:splits]) >= lowest]


def contest(problem: Problem, trials: list[Trial]) -> Steps[Trial]:
    """Score the close ones on further splits, and return the winner. One alone needs no more."""
    step = done = len(first_splits(problem))
    left = close_to_the_best(trials, done, problem.val_nodes)
    if not left:
        raise all_failed(trials)
    for entrants in ENTRANTS:
        if len(left) < 2 or done == len(problem.splits):
            break
        left, done = left[:entrants], min(done + step, len(problem.splits))
        for trial in left:
            if missing := problem.splits[len(trial.scores) : done]:
                yield from score(trial, missing)
        left = close_to_the_best(left, done, problem.val_nodes)
    if not left:  # they all failed on a further split, so the next best get their turn
        return (yield from contest(problem, trials))
    return left[0]


def place_behind(winner: Trial, trials: list[Trial]) -> None:
    """Splits differ in how hard they are, so a trial's estimate comes from its gap on its own."""
    winner.state, winner.estimate = "complete", fmean(winner.scores)
    for trial in trials:
        if trial.state != "failed" and trial is not winner:
            shared = min(len(trial.scores), len(winner.scores))
            gap = fmean(winner.scores[:shared]) - fmean(trial.scores[:shared])
            trial.estimate = winner.estimate - max(gap, 0)
            trial.state = "complete" if shared == len(winner.scores) else "dropped"
