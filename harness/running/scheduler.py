"""Feeds the cells' fits to the workers, earliest cell first."""

import time
from collections import deque
from collections.abc import Callable

from harness.running.plan import CellPlan
from harness.running.pool import Workers
from harness.running.progress import Progress
from harness.running.provenance import hardware, versions
from harness.running.store import Store
from harness.running.tuning import CellEnded, Steps, repeat, retrain, tune
from harness.running.worker import Outcome, Task
from reports.records import BORROWED_FORMAT, Cell, Fit

# Seconds, after which workers that have joined a cluster are noticed.
LONGEST_WAIT = 5


class CellRun:
    """One cell's search in progress. `queue` holds the fits that no worker has taken yet."""

    def __init__(self, plan: CellPlan, store: Store, progress: Progress) -> None:
        self.plan, self.store, self.progress = plan, store, progress
        self.record = Cell(
            row=plan.row.name,
            dataset=plan.dataset.name,
            source=plan.row.info.source,
            data_hash=plan.dataset.hash,
            trials=plan.trials,
            splits=plan.splits,
            space={name: repr(values) for name, values in plan.space.items()},
            versions=versions(),
            hardware=hardware(),
        )
        if plan.inherited:
            self.record.origin, self.record.format = "repeated", BORROWED_FORMAT
        self.ended = False
        self.queue: deque[Task] = deque()
        self._batch: dict[str, Fit | None] = {}
        self._steps = self._search()
        self._advance(None)
        if not self.ended:  # so that a partial table shows it as begun
            store.save_cell(self.record)

    def receive(self, task: Task, outcome: Outcome) -> None:
        fit = outcome.fit and self.store.save_fit(task, outcome, self.plan.dataset)
        if self.ended:  # another of its fits has already failed
            return
        if fit is None:
            self._end(CellEnded(outcome.error))
            return
        self._batch[task.key] = fit
        self.progress.fit_done(self.plan, computed=True)
        if all(self._batch.values()):
            self._advance(self._fits())

    def _search(self) -> Steps[None]:
        if self.plan.row.error:
            raise CellEnded(self.plan.row.error)
        splits = list(range(self.plan.splits))
        shared = self.plan.protocol.selection == "shared"
        for index, group in enumerate([splits] if shared else [[split] for split in splits]):
            if self.plan.inherited:
                study = repeat(self.plan, self.plan.inherited[index])
            else:
                study = yield from tune(self.plan, group)
            self.record.studies.append(study)
            self.store.save_cell(self.record)  # so that a partial table finds its final fits
            yield from retrain(self.plan, study)

    def _fits(self) -> list[Fit]:
        return [fit for fit in self._batch.values() if fit]

    def _advance(self, fits: list[Fit] | None) -> None:
        """Go on until the search needs a fit that is not on disk."""
        try:
            while not self.queue:
                tasks = next(self._steps) if fits is None else self._steps.send(fits)
                self._batch = {task.key: self.store.stored_fit(task) for task in tasks}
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


def run_cells(
    plans: list[CellPlan],
    store: Store,
    pool: Workers,
    progress: Progress,
    on_end: Callable[[Cell], None],
    deadline: float,
) -> bool:
    """False if the deadline, on the monotonic clock, came first."""
    waiting = deque(plans)
    active: list[CellRun] = []
    owners: dict[int, CellRun] = {}
    while waiting or active or pool.running:
        if (seconds_left := deadline - time.monotonic()) <= 0:
            return False
        ready = next((cell for cell in active if cell.queue), None)
        if ready and pool.running < pool.jobs:
            task = ready.queue.popleft()
            owners[id(task)] = ready
            pool.submit(task)
        elif waiting and pool.running < pool.jobs:
            active.append(CellRun(waiting.popleft(), store, progress))
        else:
            for task, outcome in pool.finished(min(seconds_left, LONGEST_WAIT)):
                owners.pop(id(task)).receive(task, outcome)
        for cell in [cell for cell in active if cell.ended]:
            active.remove(cell)
            progress.cell_done(cell.plan, cell.record)
            on_end(cell.record)
    return True
