from pathlib import Path

import pandas as pd

from harness.data.audit import serious_findings
from harness.studies.suite import load_suite


def test_the_transformers_meet_on_graphs_that_are_large_and_do_not_leak(real):
    for dataset in map(real, load_suite("transformers").datasets):
        assert min(len(split.test) for split in dataset.splits) >= 400
        assert not serious_findings(dataset)


def test_the_control_is_solved_only_by_a_model_that_tells_hops_apart(run):
    Path("short.toml").write_text("extends = 'encodings-control'\n[training]\nmax_epochs = 150")
    run(
        "--suite",
        "short.toml",
        "--models",
        "mpformer",
        "--encodings",
        "heterpos,none",
        "--splits",
        1,
    )
    scores = pd.read_csv("out/results.csv").set_index("encoding").val
    assert scores["heterpos"] > 85
    assert scores["none"] < 58
