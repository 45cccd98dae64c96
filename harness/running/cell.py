"""One cell on its way. Its searches go on side by side, and take from disk what is there."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness.data.stages import stages_of
from harness.files import write_atomically
from harness.fit.task import Outcome, Task
from harness.model.space import Settings
from harness.planning.cells import CellPlan
from harness.results.records import Cell, Fit, Search
from harness.results.store import Store
from harness.running.held_out import score_on_test
from harness.running.job import Job, SearchRun
from harness.running.practice import practice_json
from harness.running.progress import Progress
from harness.search.problem import CellEnded, Steps
from harness.search.tuning import tune


class CellRun(Job):
    def __init__(
        self, plan: CellPlan, store: Store, progress: Progress, on_end: Callable[[Cell], None]
    ) -> None:
        super().__init__(plan, store, progress)
        self.plan, self._on_end = plan, on_end
        self.record = Cell(
            row=plan.row.name,
            dataset=plan.dataset.name,
            identity=plan.row.info.identity,
            data_hash=plan.dataset.hash,
            trials=plan.trials,
            splits=plan.splits,
            repeats=plan.protocol.repeats,
            space=plan.written_space,
            origin="repeated" if plan.inherited.selections else "",
        )
        self._keep_practices()
        tried = self._carry_over()
        self._searches = [
            SearchRun(_search_steps(plan, number, tried.get((repeat, splits[0]), [])), repeat)
            for number, (repeat, splits) in enumerate(plan.protocol.searches(plan.splits))
        ]
        if plan.row.error:
            self._end(CellEnded(plan.row.error))
        for search in reversed(self._searches):  # each goes to the front of the queue
            if not self.ended:
                self.advance(search)
        self._save_progress()

    def _keep_practices(self) -> None:
        """Record what they cost, and copy any that came from the cache into the folder."""
        if theirs := self.plan.inherited.cell:
            self.record.practice_fits = theirs.practice_fits
            self.record.practice_seconds = theirs.practice_seconds
        for files in self.plan.practices:
            if (practice := files.read()) and not files.paths[0].exists():
                write_atomically(files.paths[0], practice_json(practice))
        if practices := self.plan.practice_results():
            self.record.practice_fits = sum(each.fits for each in practices)
            self.record.practice_seconds = sum(each.seconds for each in practices)

    def _carry_over(self) -> dict[tuple[int, int], list[Settings]]:
        """Add to what is known of where the fits ran. Return each finished search's trials."""
        now = self.record
        earlier = self.store.stored_cell(now.row, now.dataset)
        same = earlier and (earlier.identity, earlier.data_hash) == (now.identity, now.data_hash)
        if not earlier or not same or earlier.origin == "copied":
            return {}
        for environment in earlier.environments:
            now.add_environment(environment)
        groups = [splits for _, splits in self.plan.protocol.searches(self.plan.splits)]
        return {
            (search.repeat, search.splits[0]): [trial.settings for trial in search.trials]
            for search in earlier.searches
            if earlier.space == now.space and search.splits in groups
        }

    def receive(self, task: Task, outcome: Outcome) -> None:
        if outcome.environment and outcome.environment not in self.record.environments:
            self.record.add_environment(outcome.environment)
            self.store.save_cell(self.record)
        fit = outcome.fit
        if outcome.out_of_memory and not task.final:  # a smaller setting may still fit
            fit = Fit(split=task.split, seed=task.seed, state="out of memory", reason=outcome.error)
        if outcome.weights:
            self._keep_weights(task, outcome.weights)
        if fit:
            self._save(task, fit, outcome.predictions)
        if self.ended:  # another of its fits has already failed
            return
        if fit is None:
            self._end(CellEnded(outcome.error))
            return
        (search,) = (each for each in self._searches if task.key in each.batch)
        self.hand_over(search, task, fit)
        if search.result:
            self._save_progress()

    def _keep_weights(self, task: Task, weights: bytes) -> None:
        data = self.plan.dataset
        place = self.store.layout.preparation(data.hash, task.split if data.inductive else None)
        self.store.save_weights(task.key, weights, place, stages_of(data, task.split).preparation)

    def _save(self, task: Task, fit: Fit, predictions: np.ndarray | None) -> None:
        if task.final and predictions is not None:
            score_on_test(fit, predictions, self.plan.dataset)
        self.store.save_fit(task.key, fit, predictions)

    def stored(self, task: Task) -> Fit | None:
        """Return a stored fit. A selected one is scored now, from the predictions of its trial."""
        fit = super().stored(task)
        if fit is None or not task.final or fit.state != "ok":
            return fit
        if self.plan.keep_weights and not self.store.layout.weights(task.key).exists():
            return None
        if (predictions := self.store.stored_predictions(task.key)) is None:
            return None
        if fit.test is None:
            score_on_test(fit, predictions, self.plan.dataset)
            self.store.save_fit(task.key, fit)
        return fit

    def advance(self, search: SearchRun) -> None:
        try:
            super().advance(search)
        except CellEnded as ending:
            self._end(ending)

    def report(self) -> None:
        state = self.record.state
        self.progress.job_done(self.plan, "done" if state == "ok" else state, self.record.reason)
        self._on_end(self.record)

    def _save_progress(self) -> None:
        self.record.searches = [each.result for each in self._searches if each.result]
        self.ended |= len(self.record.searches) == len(self._searches)
        self.store.save_cell(self.record)

    def _end(self, ending: CellEnded) -> None:
        self.ended = True
        self.queue.clear()
        self.record.state = "declined" if ending.declined else "failed"
        self.record.reason = str(ending)
        self.store.save_cell(self.record)


def _search_steps(plan: CellPlan, number: int, remembered: list[Settings]) -> Steps[Search]:
    """Run one search. If a snapshot has made it, run only its selected fits again."""
    repeat, splits = plan.protocol.searches(plan.splits)[number]
    if number < len(plan.inherited.selections):
        selection = plan.inherited.selections[number]
    else:
        selection = yield from tune(replace(plan.problem(splits, repeat), remembered=remembered))
    selected = [wanted._replace(final=True) for wanted in selection.fits]
    for fit in (yield selected):
        if fit.state == "declined":
            raise CellEnded(fit.reason, declined=True)
        if fit.state == "diverged":
            raise CellEnded(f"the fit on split {fit.split} diverged: {fit.reason}")
    return Search(
        splits=splits,
        repeat=repeat,
        trials=selection.trials,
        settings=selected[0].settings,
        finals=[plan.task(wanted, repeat).key for wanted in selected],
    )
