"""The search for one model on one dataset.

These are generators: each yields the fits it needs next and is sent their records. They do no
training or storing themselves, so resuming is just replaying them against the stored fits.
"""

import math
from collections.abc import Callable, Generator
from statistics import fmean
from typing import TypeVar

from harness.model.space import Range
from harness.plugins.settings import Settings
from harness.running.plan import CellPlan
from harness.running.sampling import suggest
from harness.running.worker import Task
from reports.records import Fit, Study, Trial

Result = TypeVar("Result")
Steps = Generator[list[Task], list[Fit], Result]
Sampler = Callable[[dict[str, Range], list[Trial], int], Settings]

# A trial's first score comes from the fewest splits that hold this many validation nodes.
FIRST_NODES = 100
# How far a trial may trail the best, in standard errors of the score, before it is dropped.
TOLERANCE = 0.5


class CellEnded(Exception):
    """The cell can have no score. `declined` tells a refusal from a failure."""

    def __init__(self, reason: str, declined: bool = False) -> None:
        super().__init__(reason)
        self.declined = declined


def tune(plan: CellPlan, splits: list[int], sampler: Sampler = suggest) -> Steps[Study]:
    """Choose settings on the validation nodes of `splits`.

    Every trial gets a first score before any is finished, so that no fits go into a trial that
    leads only until a better one turns up.
    """
    trials: list[Trial] = []
    settings = plan.defaults
    if plan.trials > 1 and plan.space:
        for number in range(plan.trials):
            if number:
                seed = plan.seed_for("sampler", splits[0], number)
                settings = plan.defaults | sampler(plan.space, trials, seed)
            trials.append(Trial(settings=settings, state="complete", scores=[]))
            yield from _score(plan, trials[-1], splits[: first_splits(plan)], is_default=not number)
        best = yield from _race(plan, splits, trials)
        if best is None:
            raise CellEnded(f"all {plan.trials} trials failed; in the first, {trials[0].reason}")
        settings = best.settings
    return _study(plan, splits, settings, trials)


def repeat(plan: CellPlan, chosen: Study) -> Study:
    """Take another run's choice. A setting that it did not know yet keeps its default."""
    return _study(plan, chosen.splits, plan.defaults | chosen.settings, [])


def _study(plan: CellPlan, splits: list[int], settings: Settings, trials: list[Trial]) -> Study:
    finals = [plan.task(settings, split, final=True).key for split in splits]
    return Study(splits=splits, trials=trials, settings=settings, finals=finals)


def retrain(plan: CellPlan, study: Study) -> Steps[None]:
    """Retrain the winner with fresh seeds, so that the table keeps none of the search's luck."""
    for fit in (yield [plan.task(study.settings, split, final=True) for split in study.splits]):
        if fit.state == "declined":
            raise CellEnded(fit.reason, declined=True)
        if fit.state == "diverged":
            raise CellEnded(f"the final fit on split {fit.split} diverged: {fit.reason}")


def first_splits(plan: CellPlan) -> int:
    return math.ceil(FIRST_NODES / len(plan.dataset.splits[0].val))


def _score(
    plan: CellPlan, trial: Trial, splits: list[int], is_default: bool = False
) -> Steps[None]:
    """Add the scores of `splits` to the trial, or mark it as failed."""
    for fit in (yield [plan.task(trial.settings, split, final=False) for split in splits]):
        if fit.state == "declined" and is_default:
            raise CellEnded(fit.reason, declined=True)
        if fit.state != "ok":
            trial.state, trial.reason, trial.estimate = "failed", fit.reason, None
            return
        trial.scores.append(fit.val)
        trial.seconds += fit.seconds
    trial.estimate = fmean(trial.scores)


def _race(plan: CellPlan, splits: list[int], trials: list[Trial]) -> Steps[Trial | None]:
    """Finish the most promising trial, then each other one for as long as it keeps up."""
    best: Trial | None = None
    nodes = len(plan.dataset.splits[0].val)
    for trial in sorted(trials, key=lambda trial: -(trial.estimate or 0)):
        while trial.state == "complete" and (done := len(trial.scores)) < len(splits):
            if best is None:
                yield from _score(plan, trial, splits[done:])
                continue
            lead = fmean(trial.scores) - fmean(best.scores[:done])
            if lead < -_margin(fmean(best.scores), nodes, done, len(splits)):
                trial.state, trial.estimate = "dropped", fmean(best.scores) + lead
            else:
                yield from _score(plan, trial, [splits[done]])
        if trial.state == "complete" and (not best or fmean(trial.scores) > fmean(best.scores)):
            best = trial
    return best


def _margin(score: float, nodes: int, done: int, splits: int) -> float:
    """The binomial standard error over `done` splits, shrinking to 0 as the splits run out."""
    variance = score * (100 - score) / (nodes * done)
    return TOLERANCE * math.sqrt(variance * (1 - done / splits))
