from dataclasses import replace
from pathlib import Path

from harness.results.read import load_results
from harness.results.records import Environment
from harness.search.problem import FitRequest
from tests.helpers import TINY, planned


def test_resuming_adds_to_the_provenance(run, cli, monkeypatch):
    for trials, hardware in ((2, "first"), (3, "second"), (3, "idle")):
        found = Environment(versions={"python": "3"}, hardware=hardware)
        monkeypatch.setattr("harness.fit.execute.environment", lambda _, found=found: found)
        run("--models", "mlp", "--trials", trials)
    (result,) = load_results(Path("out")).complete()
    assert [each.hardware for each in result.cell.environments] == ["first", "second"]
    cli("report", "out", "--share", "shared")
    assert "Hardware: first; second" in Path("shared/provenance.md").read_text()


def test_the_kind_of_device_is_part_of_a_fits_identity():
    cell = planned(suite=TINY)[0]
    keys = [
        replace(cell, device=device).task(FitRequest(cell.defaults, 0)).key
        for device in ("cpu", "cuda:0", "cuda:1")
    ]
    assert keys[0] != keys[1] == keys[2]
