"""Runs searches on stored validation scores, and computes only the fits that are missing."""

from harness.fit.execute import execute
from harness.fit.task import Task
from harness.results.records import Fit
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.search.problem import Result, Steps


def fit_of(task: Task, store: Store) -> Fit:
    if not (fit := store.stored_fit(task.key)):
        fit = execute(task).fit
        assert fit is not None
        store.save_fit(task.key, fit)
    return fit


def drive(steps: Steps[Result], plan: CellPlan, store: Store) -> Result:
    try:
        batch = next(steps)
        while True:
            batch = steps.send([fit_of(plan.task(*wanted), store) for wanted in batch])
    except StopIteration as end:
        return end.value
