"""The one check for a column that gives the label away."""

import numpy as np
import pytest

from harness.data.load import load_dataset
from harness.study.columns import Columns
from tests.own_graphs import noise, save

N, RANDOM = 3000, np.random.default_rng(0)
FRAUD, AMOUNT = RANDOM.random(N) < 0.01, RANDOM.lognormal(5, 2, N).round(2)
pytestmark = pytest.mark.usefixtures("cli")


def revealing(nodes, **columns):
    return load_dataset(
        save("g", noise(RANDOM, N, 3) | nodes), Columns(**columns)
    ).revealing_columns


@pytest.mark.parametrize(
    "column",
    [
        np.where(FRAUD, AMOUNT, np.nan),
        np.where(FRAUD, AMOUNT, 0),
        np.where(FRAUD, np.nan, AMOUNT),
        np.where(FRAUD, 1, np.nan),
        RANDOM.random(N) + FRAUD,
        np.where(FRAUD, "closed", RANDOM.choice(["new", "old"], N)),
    ],
)
def test_a_class_of_one_percent(column):
    honest = RANDOM.normal(3 * FRAUD).round(3)
    assert revealing({"label": FRAUD.astype(int), "late": column, "honest": honest}) == ["late"]


def test_amounts_with_a_heavy_tail():
    honest = AMOUNT * RANDOM.lognormal(0, 0.7, N)
    assert revealing({"label": AMOUNT, "tax": 0.19 * AMOUNT, "honest": honest}) == ["tax"]


def test_one_of_many_labels_in_a_wide_table():
    x, y = RANDOM.random((500, 3000), np.float32), RANDOM.random((500, 30)) < 0.2
    x[:, 2345] += y[:, 17]
    np.savez("wide.npz", x=x, y=y, edges=[[0, 1]])
    assert load_dataset("wide.npz").revealing_columns == ["column 2345"]


def test_a_recoding_of_many_classes():
    classes = RANDOM.integers(100, size=N)
    nodes = {"label": classes, "code": RANDOM.permutation(100)[classes]}
    assert revealing(nodes, task="classification") == ["code"]
