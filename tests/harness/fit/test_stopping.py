import pytest

from harness.fit.stopping import History
from harness.protocol import Protocol


@pytest.mark.parametrize(
    ("keep", "kept", "epochs"), [("metric", 4, 7), ("loss", 3, 6), ("last", 5, 5)]
)
def test_each_rule_against_a_curve_worked_by_hand(keep, kept, epochs):
    history = History(Protocol(keep=keep, patience=3))
    curve = zip([9, 5, 2, 3, 4, 5, 6, 7], [10, 20, 30, 50, 40, 40, 40, 40], strict=True)
    while not history.ended:
        history.add(*next(curve))
    assert (history.best_epoch + 1, len(history.val)) == (kept, epochs)
