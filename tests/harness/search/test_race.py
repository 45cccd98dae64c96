"""Pausing and pruning."""

from dataclasses import replace

import numpy as np
import pytest

from harness.fit import paused
from harness.fit.execute import execute
from harness.fit.training import Trainer
from harness.model import Choice, Linear, Model, dropout
from harness.results.records import Fit, Trial
from harness.search.problem import FitRequest
from harness.search.race import Race
from tests.helpers import planned
from tests.search_trace import drive, problem_of


def raced(curves, epochs=400):
    race = Race(problem_of({"name": Choice(*curves)}, 20))
    trials = [Trial(settings={"name": name}) for name in curves]
    drive(race.run(trials), lambda wanted, epoch: curves[wanted.settings["name"]](epoch), epochs)
    return {each.trial.settings["name"]: each.fits[0].epochs for each in race.runners}


def test_a_slow_starter_that_is_still_rising_outlasts_the_flat_ones_ahead_of_it():
    flat = {
        f"flat {top}": lambda epoch, top=top: top * min(epoch / 5, 1) for top in (70, 80, 86, 87)
    }
    epochs = raced(flat | {"deep": lambda epoch: min(50 + epoch / 1.2, 97)})
    assert epochs["deep"] == 400 and epochs["flat 70"] == epochs["flat 80"] == 30
    assert epochs["flat 87"] < 400


def test_trials_on_one_plateau_all_go_on_since_any_may_leave_it():
    plateau = {str(k): lambda epoch, k=k: 64 + k / 10 for k in range(1, 6)}
    assert raced(plateau | {"late": lambda epoch: 64 if epoch < 50 else 80})["late"] == 400


def test_a_fit_that_later_diverged_is_replayed_as_it_was_at_each_pause():
    fit = Fit(split=0, seed=0, state="diverged", reason="NaN", epochs=60, kept=[(1, 5), (40, 9)])
    assert [(x.state, x.val) for x in map(fit.as_at, (30, 60))] == [("ok", 5), ("ok", 9)]
    assert fit.as_at(120).state == fit.as_at(None).state == "diverged"


class Annealing(Model):
    """It has state outside its state_dict, and draws from torch and from NumPy."""

    def __init__(self, graph):
        super().__init__(graph)
        self.linear, self.steps = Linear(graph.num_features, graph.num_classes), 0

    def forward(self, nodes):
        self.steps += self.training
        scale = 1 + np.random.rand() / self.steps if self.training else 1
        return scale * self.linear(dropout(self.graph.x, 0.3, self.training))[nodes]


@pytest.mark.parametrize(
    ("model", "options"), [(Annealing, {}), ("gat", {}), ("gps", {"inductive": True})]
)
def test_a_fit_that_pauses_and_trains_on_equals_one_that_never_stopped(
    cli, monkeypatch, model, options
):
    (cell,) = planned("demo", [model], ["synthetic-mixed"], patience=4, max_epochs=60, **options)
    trial = FitRequest(cell.defaults, 0, "trial")
    paused.forget_all()
    whole = execute(cell.task(trial._replace(length="longer")))
    steps, step = [], Trainer.step
    monkeypatch.setattr(Trainer, "step", lambda self: steps.append(self) or step(self))
    assert execute(cell.task(trial._replace(pause_at=2))).fit.paused_at == 2
    other = execute(cell.task(trial._replace(split=1, pause_at=3))).fit
    assert execute(cell.task(trial)).predictions is not None
    parts = execute(cell.task(trial._replace(length="longer")))
    assert parts.fit.curves == whole.fit.curves
    np.testing.assert_array_equal(parts.predictions, whole.predictions)
    assert len(steps) == whole.fit.epochs + other.epochs


def test_neither_a_pause_nor_a_rivals_score_is_part_of_a_fits_key():
    (cell,) = planned("demo", ["mlp"], ["synthetic-mixed"])
    wanted = FitRequest(cell.defaults, 0, "trial")
    assert cell.task(wanted).key == cell.task(wanted._replace(pause_at=5, to_beat=50)).key
    assert cell.task(wanted).key != replace(cell, device="cuda").task(wanted).key


def test_a_worker_that_is_short_of_memory_lets_its_paused_fits_go(monkeypatch):
    (cell,) = planned("demo", ["mlp"], ["synthetic-mixed"])
    first, second = (cell.task(FitRequest(cell.defaults, k, "trial", 2)) for k in (0, 1))
    execute(first)
    monkeypatch.setattr(paused, "MEMORY_SHARE", 0)
    execute(second)
    assert paused.take(first) is None
