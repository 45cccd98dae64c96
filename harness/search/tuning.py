"""One search: it fills a table with the proposer's trials, and selects the best on validation."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from harness.results.records import Fit, Trial
from harness.search.problem import CellEnded, FitRequest, Problem, Steps
from harness.search.proposer import proposals

# The winner trains on if its best epoch came after this many patiences.
LATE = 2

Proposer = Callable[[Problem, list[Trial]], Iterator[Trial]]


class Selection(NamedTuple):
    """`fits` are the winner's own, one for each of the problem's splits."""

    trials: list[Trial]
    fits: list[FitRequest]


def tune(problem: Problem, proposer: Proposer = proposals) -> Steps[Selection]:
    """No trial depends on the budget, so a larger budget begins with the same ones."""
    if problem.trials == 1 or not problem.space:
        return Selection([], [FitRequest(problem.defaults, split) for split in problem.splits])
    trials: list[Trial] = []
    leader: Trial | None = None
    leading_fits: list[tuple[FitRequest, Fit]] = []
    for trial in islice(proposer(problem, trials), problem.trials):
        scores_to_beat: Sequence[float | None] = (
            leader.scores if leader else [None] * len(problem.splits)
        )
        wanted = [
            FitRequest(trial.settings, split, "trial", to_beat)
            for split, to_beat in zip(problem.splits, scores_to_beat, strict=True)
        ]
        fits = yield wanted
        if fits[0].state == "declined" and not trials:  # the defaults: it does not apply here
            raise CellEnded(fits[0].reason, declined=True)
        trials.append(_scored(trial, fits))
        if trial.state != "failed" and (not leader or fmean(trial.scores) > fmean(leader.scores)):
            leader, leading_fits = trial, list(zip(wanted, fits, strict=True))
    if leader is None:
        raise CellEnded(f"all {len(trials)} trials failed; in the first, {trials[0].reason}")
    return Selection(trials, (yield from _trained_on(problem, leader, leading_fits)))


def _scored(trial: Trial, fits: list[Fit]) -> Trial:
    trial.seconds = round(sum(fit.seconds for fit in fits), 3)
    if failed := next((fit for fit in fits if fit.state != "ok"), None):
        trial.state, trial.reason = "failed", failed.reason
        trial.out_of_memory = failed.state == "out of memory"
    else:
        trial.state = "dropped" if any(fit.gave_up for fit in fits) else "complete"
        trial.scores = [fit.val for fit in fits]
        trial.estimate = fmean(trial.scores)
    return trial


def _trained_on(
    problem: Problem, winner: Trial, own: list[tuple[FitRequest, Fit]]
) -> Steps[list[FitRequest]]:
    """Each of the winner's fits that gained late gets more patience, and keeps it if that helps.

    With the same seed, the longer fit passes through the shorter one's epochs again.
    """
    kept = {wanted.split: wanted for wanted, _ in own}
    late = [fit for _, fit in own if fit.best_epoch > LATE * problem.patience]
    longer = [FitRequest(winner.settings, fit.split, "longer") for fit in late]
    fits = (yield longer) if longer else []
    for before, wanted, fit in zip(late, longer, fits, strict=True):
        winner.seconds += fit.seconds
        if fit.state == "ok" and fit.val > before.val:
            kept[fit.split] = wanted
    return list(kept.values())
