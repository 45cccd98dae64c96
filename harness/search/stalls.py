"""Tells a final fit that stalled, at chance or on a plateau, from one that is a little unlucky."""

from statistics import median

from harness.search.scoring import standard_error

# A stalled fit is started again from other seeds, this many times at most.
RESTARTS = 2
# A fit has stalled if it falls short of its settings' usual score by both of these.
SHARE_OF_GAIN = 1 / 4
STANDARD_ERRORS = 4


def stall_limit(scores: list[float], chance: float, val_nodes: int) -> float:
    """The validation score below which a fit has stalled, from the `scores` of its settings."""
    usual = median(scores)
    of_gain = SHARE_OF_GAIN * (usual - chance)
    return usual - max(of_gain, STANDARD_ERRORS * standard_error(usual, val_nodes))
