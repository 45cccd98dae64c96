"""One search: it races the proposer's trials, and selects the best on validation."""

from statistics import fmean
from typing import NamedTuple

from harness.results.records import Trial
from harness.search.problem import CellEnded, FitRequest, Problem, Steps
from harness.search.proposer import proposals
from harness.search.race import Race, Runner

# The winner trains on if its best epoch came after this many times the patience.
LATE = 2


class Selection(NamedTuple):
    """`fits` are the winner's own, one for each of the problem's splits."""

    trials: list[Trial]
    fits: list[FitRequest]


class Finalist(NamedTuple):
    """A setting's fits on the problem's splits, and their mean validation score."""

    fits: list[FitRequest]
    score: float


def tune(problem: Problem, race: Race | None = None) -> Steps[Selection]:
    """Run the search. No trial depends on the budget, so a larger one begins with the same."""
    if problem.trials == 1 or not problem.space:
        settings = problem.defaults | (problem.screening.exact if problem.screening else {})
        return Selection([], [FitRequest(settings, split) for split in problem.splits])
    race = race or Race(problem)
    for batch in proposals(problem, race):
        yield from race.run(batch[: problem.trials - len(race.runners)])
        if (defaults := race.runners[0].fits[0]).state == "declined":
            raise CellEnded(defaults.reason, declined=True)
        if len(race.runners) == problem.trials:
            break
    winner = max(race.runners, key=lambda each: (each.trial.state == "complete", each.trial.merit))
    if winner.trial.state == "failed":
        raise CellEnded(
            f"all {len(race.runners)} trials failed; in the first, {race.trials[0].reason}"
        )
    finalists = [(yield from _trained_on(problem, winner))]
    if problem.screening:
        exact = Runner(Trial(settings=winner.trial.settings | problem.screening.exact))
        finalists = (yield from _unless_it_fails(problem, exact)) + finalists  # it wins a tie
        winner.trial.seconds += exact.trial.seconds
    return Selection(race.trials, max(finalists, key=lambda each: each.score).fits)


def _unless_it_fails(problem: Problem, runner: Runner) -> Steps[list[Finalist]]:
    """Train it to the end as a winner is trained, with no race to stop it."""
    settings = runner.trial.settings
    runner.fits = yield [FitRequest(settings, split, "trial") for split in problem.splits]
    runner.trial.seconds = sum(fit.seconds for fit in runner.fits)
    if any(fit.state != "ok" for fit in runner.fits):
        return []
    return [(yield from _trained_on(problem, runner))]


def _trained_on(problem: Problem, winner: Runner) -> Steps[Finalist]:
    """Give more patience to each of the winner's fits that gained late, and keep it if it helps."""
    settings = winner.trial.settings
    kept = {split: FitRequest(settings, split, "trial") for split in problem.splits}
    scores = {fit.split: fit.val for fit in winner.fits}
    late = [fit for fit in winner.fits if fit.best_epoch > LATE * problem.patience]
    longer = [FitRequest(settings, fit.split, "longer", to_beat=fit.val) for fit in late]
    fits = (yield longer) if longer else []
    for before, wanted, fit in zip(late, longer, fits, strict=True):
        winner.trial.seconds += max(fit.seconds - before.seconds, 0)  # it went on from there
        if fit.state == "ok" and fit.val > before.val:
            kept[fit.split], scores[fit.split] = wanted, fit.val
    return Finalist(list(kept.values()), fmean(scores.values()))
