"""Runs searches on stored validation scores, and computes only the fits that are missing."""

import time

from harness.fit.execute import execute
from harness.fit.task import Task
from harness.planning.cells import CellPlan
from harness.results.records import Fit
from harness.results.store import Store
from harness.running.held_out import score_on_test
from harness.search.problem import FitRequest, Result, Steps


def fit_of(task: Task, store: Store) -> Fit:
    """Its seconds are the processor's, which other work on the machine does not add to."""
    if not (fit := store.stored_fit(task.key)):
        began = time.process_time()
        outcome = execute(task)
        fit = outcome.fit
        assert fit is not None, outcome.error
        fit.seconds = time.process_time() - began
        store.save_fit(task.key, fit, outcome.predictions)
    return fit


def score_of(selected: FitRequest, plan: CellPlan, store: Store) -> float:
    task = plan.task(selected)
    fit, predictions = fit_of(task, store), store.stored_predictions(task.key)
    assert predictions is not None
    score_on_test(fit, predictions, plan.dataset, plan.splits)
    return fit.test or 0.0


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
        fits = [fit_of(plan.task(wanted), store) for wanted in batch]
        seconds += sum(fit.seconds for fit in fits)
