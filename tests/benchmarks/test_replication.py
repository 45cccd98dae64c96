import numpy as np

from benchmarks.replication import false_alarms


def test_only_the_pairs_with_the_odd_repeat_raise_an_alarm():
    replicates = np.random.default_rng(0).normal(size=(4, 10)) + np.array([[0], [0], [0], [30]])
    assert false_alarms(replicates, 1, 0.4) == [False, False, True, False, True, True]
    assert false_alarms(replicates, 2, 0.4) == [False] * 3
