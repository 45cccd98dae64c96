import pytest

from harness.check.bench import SPLIT
from harness.fit.stopping import History
from harness.study.protocol import Protocol


@pytest.mark.parametrize(
    ("keep", "kept", "epochs"), [("metric", 4, 7), ("loss", 3, 6), ("last", 5, 5)]
)
def test_each_rule_against_a_curve_worked_by_hand(keep, kept, epochs):
    history = History(Protocol(keep=keep, patience=3))
    curve = zip([9, 5, 2, 3, 4, 5, 6, 7], [10, 20, 30, 50, 40, 40, 40, 40], strict=True)
    while not history.ended:
        history.add(*next(curve))
    assert (history.best_epoch + 1, len(history.val)) == (kept, epochs)


@pytest.mark.parametrize(("starts_at", "epochs"), [(0, 51), (180, 231), (1000, 400)])
def test_a_fit_that_is_still_at_chance_is_not_stopped_early(starts_at, epochs):
    history = History(Protocol(), chance=45)
    while not history.ended:
        history.add(*((0.5, 90) if len(history.val) >= starts_at else (1.1, 38)))
    assert len(history.val) == epochs


def test_chance_is_a_constant_guess_plus_two_standard_errors():
    assert SPLIT.chance() == pytest.approx(100 / 3 + 2 * (100 / 3 * 200 / 3 / 30) ** 0.5)
