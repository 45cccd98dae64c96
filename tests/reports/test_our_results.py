"""The results under docs/results, and the README's copy of them."""

import re
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.text import Text

from harness.reports.figures import canvas
from harness.reports.figures.homophily import homophily
from harness.reports.latex import to_latex
from harness.reports.names import for_paper
from harness.reports.tables.accuracy import accuracy_table
from harness.results.read import load_results
from harness.results.snapshot import open_results
from harness.studies.suite import load_suite
from tests.helpers import ROOT
from tests.typesetting import needs_latex, typeset

REFERENCE = ROOT / "docs" / "results" / "heterophily"
TRANSFORMERS = REFERENCE.with_name("transformers")


@needs_latex
def test_eight_datasets_fit_a_conference_page_without_shrinking(cli):
    results = open_results(REFERENCE)
    latex = to_latex(for_paper(accuracy_table(results), results.manifest))
    assert "continued" not in latex and "Overfull" not in typeset([latex], packages="booktabs")


def test_a_caption_counts_the_splits_once_and_says_where_they_were_generated():
    caption = accuracy_table(open_results(TRANSFORMERS)).caption
    assert ". 10 splits, generated as 50/25/25 of each class on amherst41, twitch-es" in caption


def test_the_homophily_figure_names_each_dataset_legibly():
    results = open_results(REFERENCE)
    figure = homophily(results)
    figure.draw_without_rendering()
    names = figure.axes[0].texts
    assert {name.get_text() for name in names} == set(results.manifest.datasets)
    boxes = [Text.get_window_extent(name) for name in names]  # the text alone, without its line
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))


@pytest.mark.parametrize("markers", [True, False])
def test_no_two_built_in_models_look_alike(markers):
    results = open_results(REFERENCE.with_name("all-models"))
    styles = canvas.model_styles(results, markers).values()
    assert len({tuple(style.values()) for style in styles}) == len(styles) > 20


def test_the_readme_shows_every_mean_of_the_transformers():
    scores = pd.read_csv(TRANSFORMERS / "results.csv")
    means, datasets = scores.groupby(["model", "dataset"]).test.mean(), scores.dataset.unique()
    readme = (ROOT / "README.md").read_text()
    assert f"| | {' | '.join(datasets)} |" in readme
    for model in load_suite("transformers").models:
        (line,) = re.findall(rf"^\| {model} \|.*", readme, re.MULTILINE)
        assert re.findall(r"\d+\.\d", line) == [f"{means[model, d]:.1f}" for d in datasets]


def test_a_cell_of_the_reference_is_repeated(cli, real):
    real("texas")
    options = ["--models", "mlp", "--datasets", "texas", "--out", "new", "--no-tracking"]
    assert "10 fits computed" in cli("run", "--from", REFERENCE, *options).err
    theirs = pd.read_csv(REFERENCE / "results.csv").query("model == 'mlp' and dataset == 'texas'")
    ours = load_results(Path("new")).cells["mlp", "texas"].summary()
    # Another processor rounds differently, and one of Texas's test nodes is 2.7 points.
    assert ours["test_mean"] == pytest.approx(theirs.test.mean(), abs=5)
