"""Scoring a trial on splits, and how far behind it may fall."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

from harness.results.records import Trial
from harness.search.problem import CellEnded, Problem, Steps, WantedFit

# A trial's first score comes from the fewest splits that hold this many validation nodes.
FIRST_NODES = 100


def first_splits(problem: Problem) -> list[int]:
    return problem.splits[: math.ceil(FIRST_NODES / problem.val_nodes)]


def score(
    trial: Trial, splits: list[int], is_default: bool = False, bars: Sequence[float] = ()
) -> Steps[None]:
    """Add the scores of `splits` to the trial, or mark it as failed."""
    wanted = zip_longest(splits, bars, fillvalue=0)
    for fit in (yield [WantedFit(trial.settings, split, bar=bar) for split, bar in wanted]):
        if fit.state == "declined" and is_default:
            raise CellEnded(fit.reason, declined=True)
        if fit.state != "ok":
            trial.state, trial.reason, trial.estimate = "failed", fit.reason, None
            trial.out_of_memory = fit.state == "out of memory"
            return
        trial.scores.append(fit.val)
        trial.seconds += fit.seconds
    trial.estimate = fmean(trial.scores)


def standard_error(score: float, nodes: int) -> float:
    """The binomial one, in points."""
    return math.sqrt(score * (100 - score) / nodes)


def all_failed(trials: list[Trial]) -> CellEnded:
    return CellEnded(f"all {len(trials)} trials failed; in the first, {trials[0].reason}")
