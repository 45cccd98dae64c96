"""Comparisons of models: over splits that share nodes, over searches, and over datasets.

A model's replicates on one dataset are its scores as [repeats, splits]. A plain list is one repeat.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

ALPHA = 0.05
# A variance below this, in squared points, is only rounding.
NO_VARIANCE = 1e-18


class Variance(NamedTuple):
    """An estimate, with its degrees of freedom."""

    value: float
    freedom: float


def total(*parts: Variance) -> Variance:
    """A sum of independent estimates, with Satterthwaite's degrees of freedom."""
    value = sum(part.value for part in parts)
    spread = sum(part.value**2 / part.freedom for part in parts if part.value > NO_VARIANCE)
    return Variance(value, value**2 / spread) if spread else Variance(0.0, 0.0)


class Luck(NamedTuple):
    """The variance of one score, by its cause. It takes two repeats to tell them apart."""

    splits: float
    search: float
    fits: float


def luck(replicates: ArrayLike) -> Luck:
    """The components of a two-way analysis of variance, none below 0."""
    scores = np.atleast_2d(replicates)
    repeats, splits = scores.shape
    by_split, by_repeat = scores.mean(axis=0), scores.mean(axis=1)
    residuals = scores - by_split - by_repeat[:, None] + scores.mean()
    fits = float((residuals**2).sum()) / max((repeats - 1) * (splits - 1), 1)
    return Luck(
        max(_variance(by_split) - fits / repeats, 0.0),
        max(_variance(by_repeat) - fits / splits, 0.0),
        fits,
    )


def _variance(values: np.ndarray) -> float:
    return float(values.var(ddof=1)) if len(values) > 1 else 0.0


def _of_splits(first: np.ndarray, second: np.ndarray, test_to_train: float) -> Variance:
    """Overlapping splits are not independent, so the variance of their mean is not s² / k but
    s² (1 / k + test size / training size) (Nadeau and Bengio 2003).

    Repeats show how much of s² is the fits' own noise, which overlap does not correlate.
    """
    by_split = first.mean(axis=0) - second.mean(axis=0)
    noise = sum(luck(scores).fits / len(scores) for scores in (first, second))
    observed = _variance(by_split)
    shared = max(observed - noise, 0.0)
    return Variance(observed / len(by_split) + shared * test_to_train, len(by_split) - 1)


def _of_search(scores: np.ndarray) -> Variance:
    return Variance(luck(scores).search / len(scores), len(scores) - 1)


@dataclass(frozen=True)
class Difference:
    """Without a verdict, from one split or from scores that never vary, the interval is endless."""

    mean: float
    low: float = -math.inf
    high: float = math.inf
    p: float = 1.0

    @property
    def has_verdict(self) -> bool:
        return math.isfinite(self.low)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def paired_difference(first: ArrayLike, second: ArrayLike, test_to_train: float) -> Difference:
    """`first - second`, paired by split, with the variance of the splits and of both searches."""
    a, b = np.atleast_2d(first), np.atleast_2d(second)
    mean = float(a.mean() - b.mean())
    variance = total(_of_splits(a, b, test_to_train), _of_search(a), _of_search(b))
    if a.shape[1] < 2 or not variance.value:
        return Difference(mean)
    error = math.sqrt(variance.value)
    margin = float(stats.t.isf(ALPHA / 2, variance.freedom)) * error
    p = 2 * stats.t.sf(abs(mean) / error, variance.freedom)
    return Difference(mean, mean - margin, mean + margin, float(p))


@dataclass(frozen=True)
class Contenders:
    """The models that could be the best, and the smallest gap that could rule one out."""

    models: set[str]
    detectable: float


def contenders(replicates: Mapping[str, ArrayLike], test_to_train: float) -> Contenders | None:
    """Hsu's multiple comparisons with the best. None if the scores allow no verdict.

    It pools the pairs' variances, which is unfair to a model that varies more than the others. So a
    model is ruled out only by a rival whose lead is also clear in their own paired test.
    """
    scores = {model: np.atleast_2d(each) for model, each in replicates.items()}
    rivals = len(scores) - 1
    if rivals < 1 or (splits := next(iter(scores.values())).shape[1]) < 2:
        return None
    of_pairs = [_of_splits(a, b, test_to_train).value for a, b in combinations(scores.values(), 2)]
    of_searches = total(*map(_of_search, scores.values()))
    pooled = total(
        Variance(float(np.mean(of_pairs)), rivals * (splits - 1)),
        Variance(2 * of_searches.value / len(scores), of_searches.freedom),
    )
    if not pooled.value:
        return None
    gap = dunnett(rivals, max(math.floor(pooled.freedom + 1e-9), 1)) * math.sqrt(pooled.value)
    means = {model: each.mean() for model, each in scores.items()}

    def is_beaten(model: str) -> bool:
        ahead = (scores[rival] for rival in scores if means[rival] - means[model] > gap)
        return any(paired_difference(each, scores[model], test_to_train).low > 0 for each in ahead)

    return Contenders({model for model in scores if not is_beaten(model)}, gap)


@cache
def dunnett(rivals: int, freedom: int) -> float:
    """The one-sided critical value for that many comparisons with one model.

    SciPy finds it by random integration, which would make a table differ between two reports.
    """
    levels, level_weights = np.polynomial.legendre.leggauss(200)
    scales = np.sqrt(stats.chi2.ppf((levels + 1) / 2, freedom) / freedom)[:, None]
    own, own_weights = np.polynomial.hermite_e.hermegauss(40)

    def coverage(critical: float) -> float:
        below = stats.norm.cdf(own + math.sqrt(2) * critical * scales) ** rivals
        return float(level_weights @ below @ own_weights) / 2 / own_weights.sum()

    return optimize.brentq(lambda critical: coverage(critical) - (1 - ALPHA), 0, 1000)


@dataclass(frozen=True)
class Ranking:
    """Mean ranks, where 1 is best. Two differ if they are over `critical_difference` apart."""

    ranks: list[float]
    p: float
    critical_difference: float


def friedman(means: np.ndarray) -> Ranking:
    """The Friedman test and Nemenyi's critical difference, for means of [models, datasets]."""
    models, datasets = means.shape
    ranks = stats.rankdata(-means, axis=0)
    centred = ranks - (models + 1) / 2
    spread = (centred**2).sum()  # this form of the statistic allows for ties
    statistic = (models - 1) * (centred.sum(axis=1) ** 2).sum() / spread if spread else 0.0
    quantile = stats.studentized_range.ppf(1 - ALPHA, models, np.inf) / math.sqrt(2)
    return Ranking(
        ranks.mean(axis=1).tolist(),
        float(stats.chi2.sf(statistic, models - 1)),
        float(quantile * math.sqrt(models * (models + 1) / (6 * datasets))),
    )
