"""The results under docs/results, and the README's copy of them."""

import re
from pathlib import Path

import pytest

from harness.reports.frames import fits_frame
from harness.results.read import load_results
from harness.results.snapshot import open_results
from tests.helpers import ROOT

HETEROPHILY = ROOT / "docs" / "results" / "heterophily"
TRANSFORMERS = HETEROPHILY.with_name("transformers")


def test_the_readme_shows_every_mean_of_the_transformers():
    scores = fits_frame(open_results(TRANSFORMERS))
    means, datasets = scores.groupby(["model", "dataset"]).test.mean(), scores.dataset.unique()
    readme = (ROOT / "README.md").read_text()
    assert f"| | {' | '.join(datasets)} |" in readme
    for model in scores.model.unique():
        (line,) = re.findall(rf"^\| {model} \|.*", readme, re.MULTILINE)
        assert re.findall(r"\d+\.\d", line) == [f"{means[model, d]:.1f}" for d in datasets]


def test_a_published_cell_comes_out_the_same_here(cli, real):
    real("texas")
    options = ["--models", "mlp", "--datasets", "texas", "--out", "new", "--no-tracking"]
    assert "10 fits computed" in cli("run", "--from", HETEROPHILY, *options).err
    theirs = fits_frame(open_results(HETEROPHILY)).query("model == 'mlp' and dataset == 'texas'")
    ours = load_results(Path("new")).cells["mlp", "texas"].summary()
    # Another processor rounds differently, and one of Texas's test nodes is 2.7 points.
    assert ours["test_mean"] == pytest.approx(theirs.test.mean(), abs=5)
