"""Orders the candidates of a practice into a list to open a search with."""

import random

import numpy as np

from harness.model.space import Settings
from harness.results.practice import Practice

# In points. Each split sees the practice scores with this much noise, about their own standard
# error, so that the luck of one list is not shared by all splits.
JITTER = 1.0
# A candidate that adds less, as a share of one graph's gap from median to best, adds nothing.
SMALLEST_GAIN = 0.1


def opening_list(practice: Practice, seed: int) -> list[Settings]:
    """Take next the candidate that most raises the best score so far, summed over the graphs.

    That is the greedy portfolio of TabArena. Once no candidate gains, a new portfolio begins.
    """
    if not practice.candidates:
        return []
    draw = random.Random(seed)
    scores = np.array([each.scores for each in practice.candidates], float)
    scores += np.reshape([draw.gauss(0, JITTER) for _ in scores.flat], scores.shape)
    usual, top = np.nanmedian(scores, axis=0), np.nanmax(scores, axis=0)
    shares = np.nan_to_num((scores - usual) / np.maximum(top - usual, JITTER)).clip(min=0)
    left, order, best = list(range(len(shares))), [], np.zeros(len(usual))
    while left:
        gains = (shares[left] - best).clip(min=0).sum(axis=1)
        if gains.max() < SMALLEST_GAIN and best.any():
            best[:] = 0
            continue
        order.append(left.pop(gains.argmax()))
        best = np.maximum(best, shares[order[-1]])
    return [practice.candidates[number].settings for number in order]
