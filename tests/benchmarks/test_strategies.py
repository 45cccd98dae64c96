import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import openings, strategies
from harness.data.load import load_dataset
from harness.results.evaluations import Evaluations
from tests.helpers import TINY, scores


def test_it_measures_what_a_run_gives_and_resumes_from_its_log_alone(run, monkeypatch):
    monkeypatch.setattr(strategies, "SUITE", TINY)
    options = ["--cells", "mlp:synthetic-mixed", "--searches", "default", "tpe", "--seeds", "1"]
    strategies.main(options)
    run("--models", "mlp", "--seed", 1)
    lines = pd.read_csv("results/searches.csv")
    assert lines.score[0] == round(scores().test.mean(), 2) and len(lines) == 2
    monkeypatch.setattr(strategies, "measure", None)
    strategies.main(options)
    assert pd.read_csv("results/searches.csv").equals(lines)


def test_held_out_nodes_are_training_nodes_that_the_search_does_not_get():
    data = load_dataset("synthetic-mixed")
    for split, held in zip(data.splits, strategies.with_held_out_nodes(data).splits, strict=True):
        assert sorted([*held.train, *held.test]) == sorted(split.train)
        assert np.array_equal(held.val, split.val) and len(held.test)


def test_lists_are_rebuilt_from_stored_evaluations_with_no_training(run, monkeypatch):
    run("--models", "mlp")
    Path("starts.json").write_text(json.dumps({"format": 1}))
    monkeypatch.setattr(openings, "fit_of", None)
    monkeypatch.setattr("sys.argv", ["openings", "--file", "starts.json", "--add", "out"])
    openings.main()
    found = Evaluations.model_validate_json(Path("starts.json").read_text())
    assert found.models["mlp"] and all("synthetic-mixed" in c.scores for c in found.models["mlp"])
    (deep,) = (each for each in found.models["gcn"] if each.origins == ["minesweeper"])
    assert (deep.settings["depth"], deep.settings["weight_decay"], deep.scores) == (4, 0, {})
