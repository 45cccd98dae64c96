"""Runs searches on stored validation scores, and computes only the fits that are missing."""

import time

from harness.fit.execute import execute
from harness.fit.task import Task
from harness.results.records import Fit
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.search.problem import Result, Steps


def fit_of(task: Task, store: Store) -> Fit:
    """Its seconds are the processor's, which other work on the machine does not add to."""
    if not (fit := store.stored_fit(task.key)):
        began = time.process_time()
        fit = execute(task).fit
        assert fit is not None
        fit.seconds = time.process_time() - began
        store.save_fit(task.key, fit)
    return fit


def drive(steps: Steps[Result], plan: CellPlan, store: Store) -> tuple[Result, float]:
    """The search's result, and the seconds that it cost, its sampler's included."""
    fits: list[Fit] | None = None
    seconds = 0.0
    while True:
        began = time.process_time()
        try:
            batch = next(steps) if fits is None else steps.send(fits)
        except StopIteration as end:
            return end.value, seconds
        seconds += time.process_time() - began
        fits = [fit_of(plan.task(*wanted), store) for wanted in batch]
        seconds += sum(fit.seconds for fit in fits)
