"""No silent waits."""

from pathlib import Path

import pytest

from harness.results.snapshot import open_results
from harness.runner.costs import FitCosts, expected_fits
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


def test_the_expected_fits_count_the_winners_that_rows_share(cli, real):
    published = open_results(Path("encodings"))
    request = Request("encodings", ["mpformer", "nagphormer"], [real("squirrel-filtered").name])
    for plan in plan_request(request).cells:
        cell = published.cells[plan.row.name, plan.dataset.name]
        trial_fits = sum(len(trial.scores) for search in cell.searches for trial in search.trials)
        expected = expected_fits(plan, published.manifest.rows)
        assert expected == pytest.approx(trial_fits + len(cell.fits), rel=0.1)
