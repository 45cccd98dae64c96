"""One search: it races the proposer's trials, and selects the best on validation."""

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


def tune(problem: Problem, race: Race | None = None) -> Steps[Selection]:
    """Run the search. No trial depends on the budget, so a larger one begins with the same."""
    if problem.trials == 1 or not problem.space:
        return Selection([], [FitRequest(problem.defaults, split) for split in problem.splits])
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
    return Selection(race.trials, (yield from _trained_on(problem, winner)))


def _trained_on(problem: Problem, winner: Runner) -> Steps[list[FitRequest]]:
    """Give more patience to each of the winner's fits that gained late, and keep it if it helps."""
    settings = winner.trial.settings
    kept = {split: FitRequest(settings, split, "trial") for split in problem.splits}
    late = [fit for fit in winner.fits if fit.best_epoch > LATE * problem.patience]
    longer = [FitRequest(settings, fit.split, "longer", to_beat=fit.val) for fit in late]
    fits = (yield longer) if longer else []
    for before, wanted, fit in zip(late, longer, fits, strict=True):
        winner.trial.seconds += max(fit.seconds - before.seconds, 0)  # it went on from there
        if fit.state == "ok" and fit.val > before.val:
            kept[fit.split] = wanted
    return list(kept.values())
