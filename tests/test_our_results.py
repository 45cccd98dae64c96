"""The results under docs/results, and the README's copy of them."""

import re
from pathlib import Path

import pandas as pd
import pytest

from reports.results import load_results
from studies.suite import load_suite
from tests.helpers import ROOT

REFERENCE = ROOT / "docs" / "results" / "heterophily"


def test_the_readme_shows_every_mean_of_the_reference():
    means = pd.read_csv(REFERENCE / "results.csv").groupby(["model", "dataset"]).test.mean()
    suite, readme = load_suite("heterophily"), (ROOT / "README.md").read_text()
    assert f"| | {' | '.join(suite.datasets)} |" in readme
    for model in suite.models:
        (line,) = re.findall(rf"^\| {model} \|.*", readme, re.MULTILINE)
        assert re.findall(r"\d+\.\d", line) == [f"{means[model, d]:.1f}" for d in suite.datasets]


def test_a_cell_of_the_reference_is_repeated(cli, real):
    real("texas")
    options = ["--models", "gcn", "--datasets", "texas", "--out", "new", "--no-tracking"]
    assert "10 fits computed" in cli("run", "--from", REFERENCE, *options).err
    theirs = pd.read_csv(REFERENCE / "results.csv").query("model == 'gcn' and dataset == 'texas'")
    ours = load_results(Path("new")).cells["gcn", "texas"].summary()
    # Another processor rounds differently, and one of Texas's test nodes is 2.7 points.
    assert ours["test_mean"] == pytest.approx(theirs.test.mean(), abs=5)
