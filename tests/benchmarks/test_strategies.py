from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import practice, strategies
from harness.data.load import load_dataset
from harness.results.practice import Practice
from tests.helpers import TINY, scores


def test_it_measures_what_a_run_gives_and_resumes_from_its_log_alone(run, monkeypatch):
    monkeypatch.setattr(strategies, "SUITE", TINY)
    options = ["--cells", "mlp:synthetic-mixed", "--searches", "default", "tpe", "halving"]
    options += ["--seeds", "1", "--splits", "3"]
    strategies.main(options)
    run("--models", "mlp", "--seed", 1)
    lines = pd.read_csv("results/searches.csv")
    assert lines.score[0] == round(scores().test.mean(), 2) and len(lines) == 3
    monkeypatch.setattr(strategies, "measure", None)
    strategies.main(options)
    assert pd.read_csv("results/searches.csv").equals(lines)


def test_held_out_nodes_are_training_nodes_that_the_search_does_not_get():
    data = load_dataset("synthetic-mixed")
    for split, held in zip(data.splits, strategies.with_held_out_nodes(data).splits, strict=True):
        assert sorted([*held.train, *held.test]) == sorted(split.train)
        assert np.array_equal(held.val, split.val) and len(held.test)


def test_a_models_practice_is_rebuilt_and_can_be_measured(run, monkeypatch):
    practice.main(["--models", "sgc", "--encodings", "degree", "--seed", "1", "--out", "other"])
    rebuilt = Practice.model_validate_json(Path("other/sgc.json").read_text())
    assert rebuilt.seed == 1 and rebuilt.traits.sizes == ["hops"] and rebuilt.candidates
    assert "encoding.strength" in Path("other/encoding-degree.json").read_text()
    monkeypatch.setattr(strategies, "SUITE", TINY)
    strategies.main(
        ["--cells", "sgc:synthetic-mixed", "--seeds", "1", "--splits", "1", "--practice", "other"]
    )
    assert pd.read_csv("results/searches.csv").search.tolist() == ["default, practice of other"]
