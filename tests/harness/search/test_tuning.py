import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.data.load import load_dataset
from harness.model import Choice, Linear, Model
from harness.results.read import load_results
from harness.running.driver import run_request
from tests.helpers import TINY, assert_one_line_error, requested, scores

pytestmark = pytest.mark.usefixtures("cli")


def tuned(model, dataset="synthetic-mixed", out="out", **options):
    request = requested(TINY, [model], [dataset], **options, out=out, track=False, quiet=True)
    return run_request(request)[1][0]


def scrambled(dataset, nodes):
    labels = dataset.labels.copy()
    labels[nodes] = (labels[nodes] + np.random.default_rng(0).integers(1, 3, len(nodes))) % 3
    return replace(dataset, labels=labels)


def tuning_of(search):
    return search.settings, [trial.model_dump(exclude={"seconds"}) for trial in search.trials]


def test_a_splits_test_labels_change_nothing_in_its_own_tuning():
    data = load_dataset("synthetic-mixed")
    options = {"trials": 24, "splits": 2}
    clean = tuned("gcn", data, "clean", **options)
    changed = tuned("gcn", scrambled(data, data.splits[1].test), "changed", **options)
    assert tuning_of(changed.searches[1]) == tuning_of(clean.searches[1])
    assert changed.fits[1].curves == clean.fits[1].curves
    assert changed.fits[1].test != clean.fits[1].test
    # The same nodes train and validate the other split, so this comparison can fail.
    assert tuning_of(changed.searches[0]) != tuning_of(clean.searches[0])


@pytest.mark.parametrize("selection", ["per-split", "shared"])
def test_the_winning_trials_own_fit_is_the_only_one_scored_on_test_nodes(selection):
    cell = tuned("gcn", trials=6, selection=selection, patience=12)
    winners = [max(each.trials, key=lambda trial: trial.estimate) for each in cell.searches]
    assert [fit.val for fit in cell.fits] == [score for each in winners for score in each.scores]
    stored = [json.loads(path.read_text()) for path in Path("out/records/fits").iterdir()]
    assert (len(stored), sum(fit["test"] is not None for fit in stored)) == (6 * 3, 3)


def test_the_appendix_sums_up_the_winners_of_all_splits():
    cell = tuned("gcn", trials=6, splits=5)
    rates = sorted(search.settings["lr"] for search in cell.searches)
    written = f"gcn,lr,{rates[2]:.2g},{rates[0]:.2g} to {rates[4]:.2g}\n"
    assert written in Path("out/tables/settings.csv").read_text()
    chosen = json.loads(Path("out/settings.json").read_text())["chosen"]
    assert [each["splits"] for each in chosen] == [[split] for split in range(5)]


def slow_input(graph):
    until = time.thread_time() + 0.3
    while time.thread_time() < until:
        pass
    return graph.dense_x


class Precomputing(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.cached(slow_input))[nodes]


def test_a_shared_input_counts_as_set_up_for_every_fit_that_uses_it():
    for fit in tuned(Precomputing, trials=1).fits:
        assert fit.seconds < 0.3 <= fit.setup_seconds < 0.6


class Explosive(Model):
    space = {"explodes": Choice(False, True)}

    def __init__(self, graph, explodes=True):
        super().__init__(graph)
        self.scale = float("nan") if explodes else 1.0
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.scale * self.linear(self.graph.x)[nodes]


def test_a_diverged_trial_counts_as_failed_and_the_search_goes_on():
    cell = tuned(Explosive, trials=6)
    assert cell.complete and len(cell.searches[0].trials) == 6
    assert cell.searches[0].trials[0].state == "failed"
    assert cell.searches[0].settings["explodes"] is False


def test_a_cell_whose_only_fit_diverges_fails():
    cell = tuned(Explosive, trials=1)
    assert cell.state == "failed" and "diverged" in cell.reason


def test_repeating_adding_a_model_and_raising_trials_compute_only_what_is_new(run):
    def computed(*options):
        return int(run(*options).err.splitlines()[-1].split()[0])

    first = computed("--models", "gcn")
    assert computed("--models", "gcn") == 0
    added = computed("--models", "gcn,mlp")
    assert added == computed("--models", "mlp", "--out", "alone")
    trained_on = first + added - 2 * 3 * 3  # an earlier winner may lose its lead
    raised = computed("--models", "gcn,mlp", "--trials", 5)
    at_once = computed("--models", "gcn,mlp", "--trials", 5, "--out", "fresh")
    assert 0 < raised <= at_once - (first + added) + trained_on
    pd.testing.assert_frame_equal(scores(), scores("fresh"))


@pytest.mark.parametrize("change", [["--seed", 1], ["--selection", "shared"]])
def test_another_protocol_is_refused(run, change):
    run("--trials", 1)
    before = scores()
    assert_one_line_error(run("--trials", 1, *change), "another protocol", "--out")
    pd.testing.assert_frame_equal(scores(), before)


def test_cells_of_another_budget_are_not_shown_beside_the_new_ones(run):
    run("--trials", 1)
    assert "other budget" in run("--models", "gcn", "--trials", 2).out
    assert [cell.row for cell in load_results(Path("out")).complete()] == ["gcn"]


@pytest.mark.parametrize("model", ["graphormer", "gps", "transformer"])
def test_trials_are_screened_in_blocks_and_the_scored_fit_is_no_worse_than_exact(
    model, monkeypatch
):
    monkeypatch.setattr("harness.baselines.layers.blocks.SCREENED_SIZES", range(200, 8001))
    cell = tuned(model, trials=3, splits=3)
    stored = [json.loads(path.read_text()) for path in Path("out/records/fits").iterdir()]
    for search, fit in zip(cell.searches, cell.fits, strict=True):
        assert {trial.settings["attention"] for trial in search.trials} == {"blocks"}
        of_split = [each for each in stored if each["split"] == fit.split]
        exact = max(each["val"] for each in of_split if not each["approximation"])
        assert fit.val >= max(exact, *(trial.merit for trial in search.trials))
        assert (search.settings["attention"] == "exact") == (fit.val == exact)
        assert (fit.approximation is None) == (fit.val == exact)


def test_without_tuning_a_screened_model_is_exact(monkeypatch):
    monkeypatch.setattr("harness.baselines.layers.blocks.SCREENED_SIZES", range(200, 8001))
    monkeypatch.setattr("harness.baselines.layers.blocks.EXACT_UP_TO", 100)
    assert tuned("graphormer", trials=1, splits=1).fits[0].approximation is None
