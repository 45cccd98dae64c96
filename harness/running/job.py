"""Drives searches: takes the fits that they ask for from disk, and queues the missing ones."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from harness.fit.task import Outcome, Task
from harness.results.records import Fit
from harness.results.store import Store
from harness.running.progress import Progress
from harness.running.time_left import Planned
from harness.search.problem import Steps


@dataclass
class SearchRun:
    """`batch` has the fits that the search is waiting for, by key. None is one still to come."""

    steps: Steps[Any]
    repeat: int = 0
    batch: dict[str, Fit | None] = field(default_factory=dict)
    result: Any = None


class Job(ABC):
    """A cell or a practice on its way. `queue` holds the fits that no worker has taken yet."""

    def __init__(self, plan: Planned, store: Store, progress: Progress) -> None:
        self._plan, self.store, self.progress = plan, store, progress
        self.ended = False
        self.queue: deque[Task] = deque()

    @abstractmethod
    def receive(self, task: Task, outcome: Outcome) -> None: ...

    @abstractmethod
    def report(self) -> None:
        """Say that it has ended."""

    def stored(self, task: Task) -> Fit | None:
        fit = self.store.stored_fit(task.key)
        return fit if fit and fit.has_reached(task.pause_at) else None

    def hand_over(self, search: SearchRun, task: Task, fit: Fit) -> None:
        search.batch[task.key] = fit
        self.progress.fit_done(self._plan, task.key, computed=fit)
        self.advance(search)

    def advance(self, search: SearchRun) -> None:
        """Go on until the search needs a fit that is not on disk."""
        try:
            while all(search.batch.values()):
                fits = [fit for fit in search.batch.values() if fit]
                wanted = search.steps.send(fits) if fits else next(search.steps)
                tasks = [self._plan.task(each, search.repeat) for each in wanted]
                search.batch = {task.key: self.stored(task) for task in tasks}
                self.queue.extendleft(task for task in tasks[::-1] if not search.batch[task.key])
                for key in (key for key, fit in search.batch.items() if fit):
                    self.progress.fit_done(self._plan, key, computed=None)
        except StopIteration as end:
            search.result = end.value
