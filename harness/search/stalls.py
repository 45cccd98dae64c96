"""Tells a final fit that never left chance level from one that is merely below the others."""

from statistics import median

from harness.search.scoring import standard_error

# A stalled fit is started again from other seeds, this many times at most.
RESTARTS = 2
# A fit has stalled if it gains less over chance than this share of what its settings usually gain.
STALLED_BELOW = 1 / 3
# Where the usual gain is under this many standard errors, a score near chance is no stall.
CLEAR_GAIN = 4


def stall_limit(scores: list[float], chance: float, val_nodes: int) -> float | None:
    """The validation score below which a fit has stalled, from the `scores` of its settings."""
    usual_gain = median(scores) - chance
    if usual_gain < CLEAR_GAIN * standard_error(max(chance, 10), val_nodes):
        return None
    return chance + STALLED_BELOW * usual_gain
