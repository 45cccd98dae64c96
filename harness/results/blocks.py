"""What each block of test nodes adds to a score. The intervals count the nodes' luck by it."""

import numpy as np

from harness.targets import Metric, Target

BLOCKS = 40


def blocks_along(order: np.ndarray, is_tested: np.ndarray) -> np.ndarray:
    """Return each node's block: a run of `order` with an equal share of the nodes ever tested."""
    before = np.cumsum(is_tested[order]) - is_tested[order]
    block_of = np.empty(len(order), np.int64)
    block_of[order] = np.minimum(before * BLOCKS // max(is_tested.sum(), 1), BLOCKS - 1)
    return block_of


def block_effects(
    predictions: np.ndarray,
    labels: np.ndarray,
    block_of: np.ndarray,
    target: Target,
    metric: Metric,
) -> list[float]:
    """Return how the score of these test nodes changes without each block, for a jackknife.

    It is empty if the metric is undefined without one of them.
    """
    whole, effects = metric.merit(predictions, labels), []
    for block in range(BLOCKS):
        rest = block_of != block
        if not rest.any() or target.why_undefined(metric, labels[rest]):
            return []
        effects.append(float(f"{metric.merit(predictions[rest], labels[rest]) - whole:.3g}"))
    return effects if np.isfinite(effects).all() else []
