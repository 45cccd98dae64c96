"""Trains trials side by side, pauses them at a few epochs, and prunes those that fall behind.

Optuna's pruners judge a trial by its score so far, which kills deep networks: they start slowest
and end best. Here a trial that is still learning gets credit for that.
"""

from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

from harness.results.records import Fit, Trial
from harness.search.growth import log_size
from harness.search.problem import FitRequest, Problem, Steps


class Pause(NamedTuple):
    patiences: float  # when it comes, in multiples of the patience
    places: int  # so many of the best trials always go on
    slack: float  # the standard errors by which a trial that is still learning may trail


PAUSES = (Pause(0.6, 2, 5), Pause(1.2, 2, 3), Pause(2.4, 1, 1), Pause(4.8, 1, 0))
# A trial is credited with this many times what it gained in the second half of its epochs.
OPTIMISM = 2
# One that seems to overfit gets this share of the slack, since some models generalise late.
OVERFITTING_SHARE = 0.25


@dataclass
class Runner:
    trial: Trial
    fits: list[Fit] = field(default_factory=list)  # one for each split, as at its latest pause

    def score_at(self, epochs: int) -> float:
        return fmean(fit.val_after(epochs) for fit in self.fits)

    def hope_at(self, epochs: int) -> float:
        gain = self.score_at(epochs) - self.score_at(epochs // 2)
        return self.score_at(epochs) + OPTIMISM * gain

    def is_learning_at(self, epochs: int) -> bool:
        """Say whether its validation loss fell in the second half of these epochs."""
        return any(epochs // 2 < epoch <= epochs for fit in self.fits for epoch in fit.loss_lows)

    @property
    def is_paused(self) -> bool:
        return self.trial.state == "dropped"


class Race:
    """All trials of one search. A later trial races against the earlier ones' stored curves.

    A hasty race, which practice uses for its hundreds of trials, may prune a slow starter.
    """

    def __init__(self, problem: Problem, is_hasty: bool = False) -> None:
        self.problem, self.is_hasty = problem, is_hasty
        self.runners: list[Runner] = []

    @property
    def trials(self) -> list[Trial]:
        return [runner.trial for runner in self.runners]

    def run(self, trials: list[Trial]) -> Steps[None]:
        """Race these trials, and fill in their scores and states."""
        running = [Runner(trial) for trial in trials]
        self.runners += running
        for pause in PAUSES:
            epochs = max(round(pause.patiences * self.problem.patience), 2)
            yield from self._train(running, epochs)
            running = [each for each in running if self._goes_on(each, epochs, pause)]
        yield from self._train(running, None)

    def _goes_on(self, runner: Runner, epochs: int, pause: Pause) -> bool:
        if not runner.is_paused:
            return False
        scores = [each.score_at(epochs) for each in self.runners if each.trial.scores]
        ahead = sum(score > runner.score_at(epochs) for score in scores)
        slack = pause.slack * self.problem.standard_error(max(scores))
        if runner.score_at(epochs) > self.problem.chance and not runner.is_learning_at(epochs):
            slack *= OVERFITTING_SHARE
        can_catch_up = runner.hope_at(epochs) + slack >= max(scores)
        return ahead < pause.places or can_catch_up or self._is_spared(runner, epochs, pause)

    def _is_spared(self, runner: Runner, epochs: int, pause: Pause) -> bool:
        """Say whether it is too early to judge a trial that may start flat and still win.

        With batch norm, validation scores can lag a hundred epochs behind. The list's entries won
        somewhere in practice, and pruning its smaller ones would save little.
        """
        trial = runner.trial
        if self.is_hasty or pause not in PAUSES[:2]:
            return False
        if pause is PAUSES[0] and (trial.stage == "growth" or runner.is_learning_at(epochs)):
            return True
        sizes = [log_size(self.problem, x.settings) for x in self.trials if x.stage == "list"]
        return trial.stage == "list" and log_size(self.problem, trial.settings) <= median(sizes)

    def _train(self, runners: list[Runner], pause_at: int | None) -> Steps[None]:
        if not runners:
            return
        splits, leader = self.problem.splits, max(self.trials, key=lambda trial: trial.merit)
        # A winner over several splits may be behind on any one of them.
        to_beat = leader.estimate if len(splits) == 1 else None
        fits = yield [
            FitRequest(runner.trial.settings, split, "trial", pause_at, to_beat)
            for runner in runners
            for split in splits
        ]
        for number, runner in enumerate(runners):
            own = fits[number * len(splits) : (number + 1) * len(splits)]
            runner.fits = [fit.as_at(pause_at) for fit in own]
            _score(runner.trial, runner.fits)


def _score(trial: Trial, fits: list[Fit]) -> None:
    trial.seconds = round(sum(fit.seconds for fit in fits), 3)
    if failed := next((fit for fit in fits if fit.state != "ok"), None):
        trial.state, trial.reason, trial.scores, trial.estimate = "failed", failed.reason, [], None
        trial.out_of_memory = failed.state == "out of memory"
    else:
        trial.state = "dropped" if any(fit.paused_at for fit in fits) else "complete"
        trial.scores = [fit.val for fit in fits]
        trial.estimate = fmean(trial.scores)
