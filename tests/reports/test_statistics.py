import numpy as np
import pytest
from scipy import stats

from harness.reports.figures.ranks import cliques
from harness.reports.statistics import friedman, holm, paired_difference, tied_with_best


def test_the_interval_against_values_worked_by_hand():
    # Differences 1, 2, 3: s² = 1, and the variance of the mean is 1/3 + 2/3. t(2) = 4.303.
    found = paired_difference([2, 4, 6], [1, 2, 3], test_to_train=2 / 3)
    assert (found.low, found.mean, found.high) == pytest.approx((-2.303, 2, 6.303), abs=1e-3)


def test_without_overlap_the_interval_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 10)).tolist()
    found, plain = paired_difference(first, second, 0), stats.ttest_rel(first, second)
    assert (found.low, found.high) == pytest.approx(tuple(plain.confidence_interval()))
    assert found.p == pytest.approx(plain.pvalue)


def test_equal_models_on_overlapping_splits_are_rarely_called_different():
    random, alarms = np.random.default_rng(0), {0: 0, 20 / 48: 0}
    for _ in range(1000):
        correct = random.random((2, 200)) < 0.8
        tests = [random.permutation(200)[:40] for _ in range(10)]
        first, second = correct[:, tests].mean(axis=2).tolist()
        for ratio in alarms:
            alarms[ratio] += paired_difference(first, second, ratio).excludes_zero
    assert alarms[20 / 48] <= 50 and alarms[0] > 150


def test_holm_against_values_worked_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_clearly_worse_model_is_not_tied_and_equal_ones_rarely_fall_out():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        correct = random.random((5, 200)) < np.array([0.8, 0.8, 0.8, 0.8, 0.2])[:, None]
        tests = [random.permutation(200)[:40] for _ in range(10)]
        ties = tied_with_best(dict(zip("abcdz", correct[:, tests].mean(2), strict=True)), 20 / 48)
        assert "z" not in ties
        alarms += len(ties) < 3
    assert alarms <= 10


def test_friedman_equals_scipys_with_ties():
    means = np.random.default_rng(0).integers(0, 5, (5, 8)) + np.arange(5)[:, None]
    found = friedman(means)
    assert found.p == pytest.approx(stats.friedmanchisquare(*means).pvalue)
    assert friedman(np.array([[9, 9], [5, 1], [5, 3]])).ranks == [1, 2.75, 2.25]
    # The studentised range for 5 groups at 5% is 3.858.
    assert found.critical_difference == pytest.approx(3.858 * (30 / 48 / 2) ** 0.5, abs=1e-3)


def test_bars_join_the_widest_runs_of_close_ranks():
    assert cliques([1.0, 1.5, 2.0, 2.8, 5.0], 1.0) == [(1.0, 2.0), (2.0, 2.8)]
