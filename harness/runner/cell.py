"""One cell on its way: its searches, then its final fits, each taken from disk if it is there."""

from collections import deque
from dataclasses import replace

import numpy as np

from harness.data.dataset import Dataset
from harness.fit.metrics import score
from harness.fit.task import Outcome, Task
from harness.results.records import JOINED_FORMAT, Cell, Fit, Search, Trial
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.runner.progress import Progress
from harness.runner.reruns import note_files
from harness.search.problem import CellEnded, Steps, WantedFit
from harness.search.strategies import STRATEGIES

DECIDE_THE_TRIALS = ("space", "starts", "splits", "trials")


class CellRun:
    """`queue` holds the fits that no worker has taken yet."""

    def __init__(self, plan: CellPlan, store: Store, progress: Progress) -> None:
        self.plan, self.store, self.progress = plan, store, progress
        self.record = Cell(
            row=plan.row.name,
            dataset=plan.dataset.name,
            identity=plan.row.info.identity,
            data_hash=plan.dataset.hash,
            trials=plan.trials,
            splits=plan.splits,
            repeats=plan.protocol.repeats,
            space={name: repr(values) for name, values in plan.space.items()},
            starts=plan.starts,
        )
        self._earlier_searches: list[Search] = []
        self._carry_over()
        if plan.inherited:
            self.record.origin, self.record.format = "repeated", JOINED_FORMAT
        self.ended, self._repeat = False, 0
        self.queue: deque[Task] = deque()
        self._batch: dict[str, Fit | None] = {}
        self._steps = self._all_steps()
        self._advance(None)
        if not self.ended:  # so that a partial table shows it as begun
            store.save_cell(self.record)

    def _carry_over(self) -> None:
        """Resuming adds to what is known of where the fits ran, and recalls what was tried."""
        now = self.record
        earlier = self.store.stored_cell(now.row, now.dataset)
        same = earlier and (earlier.identity, earlier.data_hash) == (now.identity, now.data_hash)
        if earlier and same and earlier.origin != "copied":
            for environment in earlier.environments:
                now.add_environment(environment)
            if all(getattr(earlier, key) == getattr(now, key) for key in DECIDE_THE_TRIALS):
                self._earlier_searches = earlier.searches

    def receive(self, task: Task, outcome: Outcome) -> None:
        note_files(self.plan.row, outcome.files_read, self.store)
        if outcome.environment and outcome.environment not in self.record.environments:
            self.record.add_environment(outcome.environment)
            self.store.save_cell(self.record)
        if fit := outcome.fit:
            self._save(task, fit, outcome.log_probabilities)
        if self.ended:  # another of its fits has already failed
            return
        if fit is None:
            self._end(CellEnded(outcome.error))
            return
        self._batch[task.key] = fit
        self.progress.fit_done(self.plan, computed=True)
        if all(self._batch.values()):
            self._advance(self._fits())

    def _save(self, task: Task, fit: Fit, log_probabilities: np.ndarray | None) -> None:
        if log_probabilities is None:
            self.store.save_fit(task.key, fit)
        else:
            _score_on_test(fit, log_probabilities, self.plan.dataset)
            self.store.save_fit(task.key, fit, np.exp(log_probabilities))

    def _all_steps(self) -> Steps[None]:
        plan = self.plan
        if plan.row.error:
            raise CellEnded(plan.row.error)
        for index, (repeat, splits) in enumerate(plan.protocol.searches(plan.splits)):
            self._repeat = repeat
            trials: list[Trial] = []
            if plan.inherited:  # a setting that the snapshot did not know keeps its default
                settings = plan.defaults | plan.inherited[index].settings
            else:
                earlier = self._earlier_searches[index : index + 1]
                tried = [trial.settings for search in earlier for trial in search.trials]
                problem = replace(plan.problem(splits, repeat), remembered=tried)
                settings, trials = yield from STRATEGIES[plan.protocol.search](problem)
            finals = [WantedFit(settings, split, final=True) for split in splits]
            keys = [plan.task(*wanted, repeat).key for wanted in finals]
            search = Search(
                splits=splits, repeat=repeat, trials=trials, settings=settings, finals=keys
            )
            self.record.searches.append(search)
            self.store.save_cell(self.record)  # so that a partial table finds its final fits
            for fit in (yield finals):
                if fit.state == "declined":
                    raise CellEnded(fit.reason, declined=True)
                if fit.state == "diverged":
                    raise CellEnded(f"the final fit on split {fit.split} diverged: {fit.reason}")

    def _stored(self, task: Task) -> Fit | None:
        """Release 998faa2 gave a fit the same key on any device."""
        fit = self.store.stored_fit(task.key)
        return fit if fit and fit.device.split(":")[0] == task.device.split(":")[0] else None

    def _fits(self) -> list[Fit]:
        return [fit for fit in self._batch.values() if fit]

    def _advance(self, fits: list[Fit] | None) -> None:
        """Go on until the cell needs a fit that is not on disk."""
        try:
            while not self.queue:
                batch = next(self._steps) if fits is None else self._steps.send(fits)
                tasks = [self.plan.task(*wanted, self._repeat) for wanted in batch]
                self._batch = {task.key: self._stored(task) for task in tasks}
                self.queue.extend(task for task in tasks if not self._batch[task.key])
                fits = self._fits()
                for _ in fits:
                    self.progress.fit_done(self.plan, computed=False)
        except StopIteration:
            self._end(None)
        except CellEnded as ending:
            self._end(ending)

    def _end(self, ending: CellEnded | None) -> None:
        self.ended = True
        self.queue.clear()
        if ending:
            self.record.state = "declined" if ending.declined else "failed"
            self.record.reason = str(ending)
            self.store.save_cell(self.record)


def _score_on_test(fit: Fit, predicted: np.ndarray, dataset: Dataset) -> None:
    """Nothing else in a run is given test labels."""
    (train, _, test), labels = dataset.splits[fit.split], dataset.labels
    fit.test = score(dataset.metric, predicted[test], labels[test])
    fit.train_loss = -float(predicted[train, labels[train]].mean())
    fit.test_loss = -float(predicted[test, labels[test]].mean())
