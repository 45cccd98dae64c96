import pytest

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


@pytest.mark.parametrize(
    ("gain", "to_beat", "epochs"), [(0, 0, 80), (0, 51, 8), (0.25, 56, 80), (0.01, 64, 8)]
)
def test_a_trial_gives_up_only_when_its_pace_cannot_reach_the_bar(gain, to_beat, epochs):
    history = History(Protocol(max_epochs=80, patience=10), to_beat=to_beat)
    while not history.ended:
        epoch = len(history.val)
        history.add(100 - epoch, 50 + gain * epoch)
    assert len(history.val) == epochs and history.gave_up == (epochs < 80)


def test_one_epoch_shows_no_pace():
    history = History(Protocol(patience=1), to_beat=90)
    history.add(1.0, 50)
    assert not history.ended
