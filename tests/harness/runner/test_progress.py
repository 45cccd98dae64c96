"""No silent waits."""

from pathlib import Path

import pytest

from harness.runner.costs import FitCosts, expected_fits
from harness.runner.driver import run_request
from harness.runner.request import Request, plan_request
from tests.helpers import TINY


def test_a_log_gets_lines_before_its_only_cell_ends(run, monkeypatch):
    monkeypatch.setattr("harness.runner.progress.QUIET_SECONDS", 0)
    lines = run("--models", "mlp", "--jobs", 2).err.splitlines()
    assert "fits done; now mlp on synthetic-mixed" in lines[0] and "left" in lines[0]


def test_a_dry_run_reports_as_it_goes(run, monkeypatch):
    monkeypatch.setattr("harness.runner.probe.SECONDS_A_LINE", 0)
    said = run("--dry-run").err
    assert "Timing 6 short fits" in said and "3 of 6 short fits done" in said


def test_the_time_left_weighs_each_model_by_its_cost(tmp_path):
    mlp, gps = plan_request(Request(TINY, ["mlp", "gps"], out=tmp_path)).cells
    costs = FitCosts()
    costs.add(mlp, 1.0)
    assert costs.of_a_fit(gps) > 10 * costs.of_a_fit(mlp)
    for _ in range(20):
        costs.add(gps, 3.0)
    assert 2.5 < costs.of_a_fit(gps) < 3.5


@pytest.mark.parametrize("selection", ["per-split", "shared"])
def test_the_expected_fits_are_those_of_a_run(run, selection):
    budget = {"selection": selection, "repeats": 2, "patience": 12}  # no winner trains on
    request = Request(TINY, ["mlp"], overrides=budget, out="out", track=False)
    (plan,) = plan_request(request).cells
    run_request(request)
    assert expected_fits(plan) == len(list(Path("out/records/fits").iterdir()))
