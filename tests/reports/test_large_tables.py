"""A whole study's table and figures stay legible."""

from itertools import pairwise

import pytest
from matplotlib.text import Text

from harness.plugins.builtin import builtin_modules
from harness.reports.figures import canvas
from harness.reports.figures.homophily import homophily
from harness.reports.latex import to_latex
from harness.reports.names import for_paper
from harness.reports.tables.accuracy import accuracy_table
from tests.reports.made_up import large_table
from tests.typesetting import needs_latex, typeset


@needs_latex
def test_eight_datasets_fit_a_conference_page_without_shrinking(cli):
    results = large_table()
    latex = to_latex(for_paper(accuracy_table(results), results.manifest))
    assert "continued" not in latex and "Overfull" not in typeset([latex], packages="booktabs")


def test_the_protocol_counts_the_splits_once_and_says_where_they_were_generated():
    results = large_table()
    for name in ("texas", "actor"):
        results.manifest.datasets[name].split_scheme = "50/25/25"
    protocol = accuracy_table(results).protocol
    assert "over 10 splits, generated as a stratified 50/25/25 on texas, actor" in protocol


def test_the_homophily_figure_names_each_dataset_legibly():
    results = large_table()
    figure = homophily(results)
    figure.draw_without_rendering()
    names = figure.axes[0].texts
    assert {name.get_text() for name in names} == set(results.manifest.datasets)
    boxes = [Text.get_window_extent(name) for name in names]  # the text alone, without its line
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))


@pytest.mark.parametrize("markers", [True, False])
def test_no_two_built_in_models_look_alike(markers):
    results = large_table(builtin_modules())
    styles = canvas.model_styles(results, markers).values()
    assert len({tuple(style.values()) for style in styles}) == len(styles) > 20
