"""No silent waits."""

from pathlib import Path

import pytest

from harness.planning.plan import plan_request
from harness.running.driver import run_request
from harness.running.time_left import TimeLeft
from tests.helpers import TINY, planned, requested


def test_a_log_gets_lines_between_the_short_fits_of_a_single_worker(run, monkeypatch):
    monkeypatch.setattr("harness.running.progress.QUIET_SECONDS", 0)
    lines = run("--models", "mlp", "--jobs", 1).err.splitlines()
    assert any("1 fits done; now mlp on synthetic-mixed" in x and "left" in x for x in lines)


def test_a_dry_run_reports_as_it_goes(run, monkeypatch):
    monkeypatch.setattr("harness.running.dry_run.SECONDS_A_LINE", 0)
    said = run("--dry-run").err
    assert "Timing 6 short fits" in said and "3 of 6 short fits done" in said


def test_the_time_left_weighs_each_model_by_its_cost(tmp_path):
    mlp, gps = planned(TINY, ["mlp", "gps"], out=tmp_path)
    left = TimeLeft([mlp, gps])
    left.add(mlp, 1.0)
    assert left.of(gps) == pytest.approx(gps.expected_fits)
    left.add(gps, 60.0, fits=20)
    assert 2.5 < left.of(gps) / gps.expected_fits < 3.5 and left.of(mlp) < left.of(gps)


@pytest.mark.parametrize("selection", ["per-split", "shared"])
def test_the_expected_fits_are_those_of_a_run(run, selection):
    budget = {"selection": selection, "repeats": 2, "patience": 12}  # no winner trains on
    request = requested(TINY, ["mlp"], **budget, out="out", track=False)
    (plan,) = plan_request(request).cells
    run_request(request)
    assert plan.expected_fits == len(list(Path("out/records/fits").iterdir()))
