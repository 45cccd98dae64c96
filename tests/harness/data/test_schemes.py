from pathlib import Path

import numpy as np
import pytest

from harness.data.schemes import generate_splits
from tests.helpers import assert_one_line_error


@pytest.mark.parametrize(
    ("scheme", "sizes"),
    [
        ("60/20/20", [[60, 120], [20, 40], [20, 40]]),
        ("20-per-class", [[20, 20], [30, 30], [50, 150]]),
    ],
)
def test_each_class_is_divided_by_the_scheme(scheme, sizes):
    labels = np.repeat([-1, 0, 1], [10, 100, 200])
    splits = generate_splits(labels, scheme)
    assert len({tuple(split.train) for split in splits}) == 10
    for split in splits:
        assert [np.bincount(labels[part]).tolist() for part in split] == sizes
        assert len(np.unique(np.concatenate(split))) == 300


def test_the_caption_says_how_splits_were_made_and_a_snapshot_keeps_them(run, cli):
    run("--split-scheme", "5-per-class", "--trials", 1)
    caption = Path("out/tables/accuracy.md").read_text()
    assert "generated with 5 training nodes of each class" in caption
    joined = cli("run", "--from", "out", "--models", "gcn", "--out", "joined", "--no-tracking")
    assert "+0.00" in joined.out


@pytest.mark.parametrize(
    ("scheme", "words"),
    [("60/20", "sum to 100"), ("70/20/20", "sum to 100"), ("50-per-class", "has 100")],
)
def test_a_scheme_that_cannot_work_is_refused(run, scheme, words):
    assert_one_line_error(run("--split-scheme", scheme), words)
