"""The results under docs/results, and the README's copy of them."""

from pathlib import Path

import pytest

from benchmarks import publish
from harness.export.share import provenance
from harness.reports.build import report_files
from harness.reports.comparisons import column_contenders
from harness.reports.frames import fits_frame
from harness.reports.tables.published import published_figures
from harness.results.snapshot import open_results
from tests.helpers import ROOT
from tests.typesetting import needs_latex, typeset

HETEROPHILY = ROOT / "docs" / "results" / "heterophily"


def test_the_results_page_and_the_readme_are_what_the_snapshots_give():
    """If not, run python -m benchmarks.publish."""
    readme = publish.README.read_text()
    assert publish.with_results(readme) == readme and "| GCN |" in readme
    assert publish.results_page() == (ROOT / "docs" / "results" / "README.md").read_text()


@pytest.mark.parametrize(
    ("name", "cells"),
    [("encodings", 40), ("heterophily", 80), ("transformers", 80), ("regression", 28)],
)
def test_a_snapshot_has_every_cell_of_its_table(name, cells):
    assert f"Complete cells: {cells} of {cells}" in provenance(open_results(Path(name)))


def test_no_comparison_counts_for_heterpos_as_its_page_says():
    assert "None of them counts." in (ROOT / "docs" / "heterpos.md").read_text()
    (rows,) = publish.heterpos_table(open_results(Path("encodings"))).groups
    assert [interval.text[:2] for *_, interval, _ in rows] == ["[-"] * 6


def test_no_classic_baseline_is_far_below_its_published_figure():
    results = open_results(HETEROPHILY)
    figures = published_figures().query("model in ['gcn', 'gat', 'sage']")
    gaps = [
        results.cells[figure.model, figure.dataset].summary()["test_mean"] - figure.mean
        for figure in figures[figures.dataset.isin(results.manifest.datasets)].itertuples()
    ]
    assert len(gaps) == 24 and min(gaps) > -1.5


def test_mpformer_leads_on_no_graph_as_the_readme_says():
    means = fits_frame(open_results(HETEROPHILY)).groupby(["model", "dataset"]).test.mean()
    leaders = means.unstack().idxmax()
    assert len(leaders) == 8 and "mpformer" not in set(leaders)


@pytest.mark.parametrize("graph", ["amherst41", "minesweeper"])
def test_mpformer_is_well_behind_gcn_where_the_readme_says(graph):
    results = open_results(Path("transformers"))
    assert "mpformer" not in column_contenders(results, graph).unbeaten
    assert results.cells["gcn", graph].merit - results.cells["mpformer", graph].merit > 3


@needs_latex
@pytest.mark.parametrize("name", ["heterophily", "transformers", "ablation-social", "regression"])
def test_every_table_fits_one_column_and_two_without_shrinking(cli, name):
    files = report_files(open_results(Path(name)), published=True, with_figures=False, paper=name)
    tables = [content for path, content in files.items() if path.endswith(".tex")]
    for columns in (1, 2):
        log = typeset(tables, "booktabs", columns)
        assert "Overfull" not in log and "too large" not in log
