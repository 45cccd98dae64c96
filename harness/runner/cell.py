"""One cell on its way: its searches, then its final fits, each taken from disk if it is there."""

from collections import deque

import numpy as np

from harness.fit.methods import SMALLEST_PROBABILITY
from harness.fit.task import Outcome, Task
from harness.results.records import JOINED_FORMAT, Cell, Fit, Search
from harness.results.store import Store
from harness.runner.held_out import needs_blocks, score_on_test, scores_without_blocks
from harness.runner.keeping import keep_weights
from harness.runner.plan import CellPlan
from harness.runner.progress import Progress
from harness.runner.steps import choose, final_fits
from harness.runner.winners import WinnerBoard
from harness.search.problem import CellEnded, Steps

DECIDE_THE_TRIALS = ("space", "starts", "splits", "trials")


class CellRun:
    """`queue` holds the fits that no worker has taken yet."""

    def __init__(
        self, plan: CellPlan, store: Store, progress: Progress, board: WinnerBoard
    ) -> None:
        self.plan, self.store, self.progress, self.board = plan, store, progress, board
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
        if outcome.environment and outcome.environment not in self.record.environments:
            self.record.add_environment(outcome.environment)
            self.store.save_cell(self.record)
        fit = outcome.fit
        if outcome.out_of_memory and not task.final:  # a smaller setting may still fit
            fit = Fit(split=task.split, seed=task.seed, state="out of memory", reason=outcome.error)
        if outcome.weights:
            keep_weights(
                self.store.layout, task.key, outcome.weights, self.plan.dataset, task.split
            )
        if fit:
            self._save(task, fit, outcome.log_probabilities)
        if self.ended:  # another of its fits has already failed
            return
        if fit is None:
            self._end(CellEnded(outcome.error))
            return
        self._batch[task.key] = fit
        self.progress.fit_done(self.plan, computed=fit)
        if all(self._batch.values()):
            self._advance(self._fits())

    def _save(self, task: Task, fit: Fit, log_probabilities: np.ndarray | None) -> None:
        if log_probabilities is None:
            self.store.save_fit(task.key, fit)
        else:
            score_on_test(fit, log_probabilities, self.plan.dataset)
            self._add_blocks(fit, log_probabilities)
            self.store.save_fit(task.key, fit, np.exp(log_probabilities))

    def _add_blocks(self, fit: Fit, log_probabilities: np.ndarray) -> None:
        dataset = self.plan.dataset
        if needs_blocks(dataset, self.plan.splits):
            fit.test_without_block = scores_without_blocks(log_probabilities, dataset, fit.split)

    def _all_steps(self) -> Steps[None]:
        if self.plan.row.error:
            raise CellEnded(self.plan.row.error)
        for number, (repeat, _) in enumerate(self.plan.protocol.searches(self.plan.splits)):
            self._repeat = repeat
            earlier = self._earlier_searches[number : number + 1]
            remembered = [trial.settings for search in earlier for trial in search.trials]
            search = yield from choose(self.plan, number, remembered, self.board)
            self.record.searches.append(search)
            self.store.save_cell(self.record)  # so that a partial table finds its final fits
            yield from final_fits(self.plan, search)
            if search.stalled:
                self.store.save_cell(self.record)

    def wake(self) -> bool:
        """Go on if the cell was waiting for another's winner and has it now. Say whether it did."""
        if self.ended or self._batch:
            return False
        before = len(self.record.searches)
        self._advance([])
        return self.ended or bool(self._batch) or len(self.record.searches) > before

    def _stored(self, task: Task) -> Fit | None:
        fit = self.store.stored_fit(task.key)
        if not fit or not self.plan.rules.can_reuse(fit, task.device):
            return None
        if (
            task.final
            and self.plan.keep_weights
            and not self.store.layout.weights(task.key).exists()
        ):
            return None
        lacks_blocks = fit.test is not None and not fit.test_without_block
        if lacks_blocks and needs_blocks(self.plan.dataset, self.plan.splits):
            probabilities = np.load(self.store.layout.probabilities(task.key))
            self._add_blocks(fit, np.log(probabilities.clip(min=SMALLEST_PROBABILITY)))
            self.store.save_fit(task.key, fit)
        return fit

    def _fits(self) -> list[Fit]:
        return [fit for fit in self._batch.values() if fit]

    def _advance(self, fits: list[Fit] | None) -> None:
        """Go on until the cell needs a fit that is not on disk, or must wait for another cell."""
        try:
            while not self.queue:
                batch = next(self._steps) if fits is None else self._steps.send(fits)
                tasks = [self.plan.task(*wanted, repeat=self._repeat) for wanted in batch]
                self._batch = {task.key: self._stored(task) for task in tasks}
                if not batch:
                    return
                self.queue.extend(task for task in tasks if not self._batch[task.key])
                fits = self._fits()
                for _ in fits:
                    self.progress.fit_done(self.plan, computed=None)
        except StopIteration:
            self._end(None)
        except CellEnded as ending:
            self._end(ending)

    def _end(self, ending: CellEnded | None) -> None:
        self.ended = True
        self.queue.clear()
        self.board.withdraw(self.plan)
        if ending:
            self.record.state = "declined" if ending.declined else "failed"
            self.record.reason = str(ending)
            self.store.save_cell(self.record)
