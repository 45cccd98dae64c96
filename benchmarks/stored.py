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
    """Its seconds are the processor's, building and predicting included, over all its pauses."""
    stored = store.stored_fit(task.key)
    if stored and stored.has_reached(task.pause_at):
        return stored
    began = time.process_time()
    outcome = execute(task)
    fit = outcome.fit
    assert fit is not None, outcome.error
    fit.setup_seconds = time.process_time() - began + (stored.setup_seconds if stored else 0)
    store.save_fit(task.key, fit, outcome.predictions)
    return fit


def score_of(selected: FitRequest, plan: CellPlan, store: Store) -> float:
    task = plan.task(selected)
    fit, predictions = fit_of(task, store), store.stored_predictions(task.key)
    if predictions is None:  # another search made this fit, and it was not that search's leader
        predictions = execute(plan.task(selected._replace(final=True))).predictions
    assert predictions is not None
    score_on_test(fit, predictions, plan.dataset)
    return fit.test or 0.0


def drive(steps: Steps[Result], plan: CellPlan, store: Store) -> tuple[Result, float]:
    """The search's result, and the seconds that it cost, its sampler's included."""
    fits: list[Fit] | None = None
    seconds, by_fit = 0.0, dict[str, float]()
    while True:
        began = time.process_time()
        try:
            batch = next(steps) if fits is None else steps.send(fits)
        except StopIteration as end:
            return end.value, seconds + sum(by_fit.values())
        seconds += time.process_time() - began
        made = {task.key: fit_of(task, store) for task in map(plan.task, batch)}
        fits = list(made.values())
        by_fit |= {key: fit.setup_seconds for key, fit in made.items()}
