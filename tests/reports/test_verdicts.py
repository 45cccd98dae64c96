"""What the reports claim, on made-up scores."""

from pathlib import Path

import numpy as np
import pytest

from harness.reports.bibliography import bibliography
from harness.reports.names import for_paper
from harness.reports.render import to_text
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.comparison import comparison_table
from harness.reports.tables.paired import paired_table
from harness.reports.verdict import verdicts
from harness.results.read import load_results
from tests.reports.made_up import made_up_results


def made_up(scores, trials=36):
    return made_up_results({"g": scores}, trials)


def noisy(mean, repeats=1, spread=1.0):
    return mean + np.random.default_rng(round(10 * mean)).normal(0, spread, (repeats, 10))


def said(results):
    return " ".join(verdicts(results)["g"])


def test_rivals_that_vary_wildly_do_not_cost_a_clear_gain_its_verdict():
    leader = noisy(80, 3)
    wild = {name: noisy(mean, 3, spread=9) for name, mean in (("gat", 50), ("mlp", 51))}
    results = made_up({"gcn": leader, "Mine": leader - noisy(2, 3, spread=0.1), **wild})
    assert "behind, and loses a paired comparison" in said(results)
    assert "gcn is better" in to_text(comparison_table(results, "gcn", "Mine"))


@pytest.mark.parametrize(
    ("repeats", "trials", "real"), [(1, 36, False), (3, 36, True), (1, 1, True)]
)
def test_a_gap_is_called_real_only_if_the_searches_luck_is_counted(repeats, trials, real):
    results = made_up({"gcn": noisy(80, repeats), "Mine": noisy(60, repeats)}, trials)
    results.manifest.study = results.manifest.study.updated({"reference": "gcn"})
    assert "is ruled out" in said(results) and ("only for the settings" in said(results)) != real
    for table in (paired_table(results), comparison_table(results, "gcn", "Mine")):
        assert ("only for the settings" in to_text(table)) != real


def test_equal_means_are_a_tie():
    scores = noisy(97)
    results = made_up({"gcn": scores, "gat": scores[:, ::-1], "mlp": noisy(60)})
    assert said(results).startswith("GCN and GAT tie")


def test_a_subset_says_that_it_is_one():
    results = made_up({"gcn": noisy(80), "gat": noisy(90), "mlp": noisy(60)})
    part = results.only(["gcn", "mlp"], ["g"])
    assert "leaves out 1 model" in said(part) and "a subset" in accuracy_table(part).caption
    assert "subset" not in said(results) + accuracy_table(results).caption


def test_two_splits_give_no_verdict_and_the_reason():
    results = made_up({"gcn": [80, 60], "mlp": [70, 71]})
    assert "no verdict: that takes 3 splits" in to_text(comparison_table(results, "gcn", "mlp"))


def test_a_users_bibtex_key_that_is_taken_keeps_both_entries():
    results = made_up({"gcn": noisy(80), "Mine": noisy(60)})
    results.manifest.rows["Mine"].citation = "@article{kipf2017, title={My own paper}}"
    table = for_paper(accuracy_table(results), results.manifest)
    (theirs,), (mine,) = (line[0].cites for line in table.groups[0])
    entries = bibliography(results)
    assert theirs == "kipf2017" != mine and f"@article{{{mine}, title={{My own paper}}}}" in entries
    assert "Kipf" in entries


@pytest.mark.parametrize(
    "options", [["--splits", 1, "--repeats", 3], ["--split-scheme", "5-per-class"]]
)
def test_one_split_with_repeats_and_few_labels_each_give_a_verdict(run, options):
    common = ["--suite", "demo", "--models", "mlp,gcn", "--datasets", "synthetic-homophilous"]
    run(*common, "--trials", 1, *options)
    assert "Every other model is ruled out" in " ".join(
        *verdicts(load_results(Path("out"))).values()
    )


def test_with_a_search_on_each_split_a_verdict_needs_no_repeats():
    scores = {"gcn": noisy(80, 1), "Mine": noisy(60, 1)}
    words = said(made_up_results({"g": scores}, selection="per-split"))
    assert "Every other model is ruled out" in words and "only for" not in words
