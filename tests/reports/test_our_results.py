"""The results under docs/results, and the README's copy of them."""

import re
from pathlib import Path

import pytest

from harness.export.share import provenance
from harness.reports.build import report_files
from harness.reports.frames import fits_frame
from harness.results.read import load_results
from harness.results.snapshot import open_results
from tests.helpers import ROOT
from tests.typesetting import needs_latex, typeset

HETEROPHILY = ROOT / "docs" / "results" / "heterophily"
TRANSFORMERS = HETEROPHILY.with_name("transformers")


def figures_in(line):
    return [float(figure) for figure in re.findall(r"-?\d+\.\d", line)]


def test_the_readme_shows_every_mean_of_the_transformers():
    scores = fits_frame(open_results(TRANSFORMERS))
    means, datasets = scores.groupby(["model", "dataset"]).test.mean(), scores.dataset.unique()
    readme = (ROOT / "README.md").read_text()
    assert f"| | {' | '.join(datasets)} |" in readme
    for model in scores.model.unique():
        (line,) = re.findall(rf"^\| {model}‡? \|.*", readme, re.MULTILINE)
        assert re.findall(r"\d+\.\d", line) == [f"{means[model, d]:.1f}" for d in datasets]


def test_the_transformers_that_rank_best_on_validation_have_three_repeats():
    scores = fits_frame(open_results(TRANSFORMERS))
    first_search = scores.query("repeat == 0").pivot_table("val", "model", "dataset")
    ranks = first_search.rank(ascending=False).mean(axis="columns")
    repeated = {"mpformer", "gcn", *ranks.drop(["mpformer", "gcn"]).nsmallest(2).index}
    for (model, dataset), cell in scores.groupby(["model", "dataset"]):
        assert len(cell) == (30 if model in repeated else 10), (model, dataset)


@pytest.mark.parametrize(
    ("backbone", "rival"),
    [
        *(("mpformer", each) for each in ("none", "hop-weights", "sinusoid", "laplacian", "llpe")),
        ("nagphormer", "none"),
    ],
)
def test_the_manual_has_the_gains_of_heterpos_that_the_snapshot_gives(cli, backbone, rival):
    cli("report", "encodings", "--models", backbone, "--against", rival, "--share", "out")
    (computed,) = re.findall(r"\| heterpos (.*)", Path("out/gains.md").read_text())
    manual = (ROOT / "docs" / "heterpos.md").read_text().replace("\N{MINUS SIGN}", "-")
    stated = re.search(rf"\| `{backbone}` \| `{rival}` \|(.*)", manual)[1]
    assert figures_in(stated) == figures_in(computed)


def test_the_manual_has_the_gains_of_node_encodings_that_the_snapshot_gives(cli):
    cli("report", "encodings", "--models", "gcn,sgformer", "--share", "out")
    manual = (ROOT / "docs" / "heterpos.md").read_text().replace("\N{MINUS SIGN}", "-")
    for encoding in ("laplacian", "llpe", "signnet"):
        (computed,) = re.findall(rf"\| {encoding} (.*)", Path("out/gains.md").read_text())
        (stated,) = re.findall(rf"^\| `{encoding}` \|(.*)", manual, re.MULTILINE)
        assert figures_in(stated) == figures_in(computed)


@pytest.mark.parametrize(("name", "cells"), [("encodings", 60), ("transformers", 96)])
def test_a_snapshot_has_every_cell_of_its_suite(name, cells):
    assert f"Complete cells: {cells} of {cells}" in provenance(open_results(Path(name)))


def test_a_published_cell_comes_out_the_same_here(cli, real):
    real("texas")
    options = ["--models", "mlp", "--datasets", "texas", "--out", "new", "--no-tracking"]
    assert "10 fits computed" in cli("run", "--from", HETEROPHILY, *options).err
    theirs = fits_frame(open_results(HETEROPHILY)).query("model == 'mlp' and dataset == 'texas'")
    ours = load_results(Path("new")).cells["mlp", "texas"].summary()
    # Another processor rounds differently, and one of Texas's test nodes is 2.7 points.
    assert ours["test_mean"] == pytest.approx(theirs.test.mean(), abs=5)


def test_the_manual_has_the_scores_of_our_extension_that_the_snapshot_gives():
    results = open_results(HETEROPHILY)
    cells = [results.cells["mpformer-plus", name] for name in results.manifest.datasets]
    (line,) = re.findall(r"\| \[Measured.*", (ROOT / "docs" / "heterpos.md").read_text())
    means = [round(cell.summary()["test_mean"], 1) for cell in cells]
    assert figures_in(line)[: len(cells)] == means


@needs_latex
@pytest.mark.parametrize("name", ["heterophily", "transformers", "all-models", "ablation-social"])
def test_every_table_fits_one_column_and_two_without_shrinking(cli, name):
    files = report_files(open_results(Path(name)), published=True, with_figures=False)
    tables = [content for path, content in files.items() if path.endswith(".tex")]
    for columns in (1, 2):
        log = typeset(tables, "booktabs", columns)
        assert "Overfull" not in log and "too large" not in log
