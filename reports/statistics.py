"""Comparisons of models: over splits that share nodes, over searches, and over datasets.

A model's replicates on one dataset are its merits as [repeats, splits]. A plain list is one repeat.
docs/protocol.md says which variances a verdict counts, and why.
"""

import math
from collections.abc import Mapping, Sequence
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
# With fewer, the splits' own spread says next to nothing, and a verdict is about these very splits.
FEWEST_SPLITS = 3


class Variance(NamedTuple):
    """An estimate, with its degrees of freedom."""

    value: float
    freedom: float


def total(*parts: Variance) -> Variance:
    """A sum of independent estimates, with Satterthwaite's degrees of freedom."""
    value = sum(part.value for part in parts)
    spread = sum(part.value**2 / part.freedom for part in parts if part.value > NO_VARIANCE)
    return Variance(value, value**2 / spread) if spread else Variance(0.0, 0.0)


def search_variance(replicates: np.ndarray) -> float:
    """That between repeats which the fits' own noise does not explain, by a two-way analysis."""
    repeats, splits = replicates.shape
    by_split, by_repeat = replicates.mean(axis=0), replicates.mean(axis=1)
    residuals = replicates - by_split - by_repeat[:, None] + replicates.mean()
    of_fits = float((residuals**2).sum()) / ((repeats - 1) * (splits - 1))
    return max(_variance(by_repeat) - of_fits / splits, 0.0)


def _variance(values: np.ndarray) -> float:
    return float(values.var(ddof=1)) if len(values) > 1 else 0.0


class Scores:
    """A model's replicates, and its mean score with each block of test nodes left out in turn."""

    def __init__(self, replicates: ArrayLike, without_block: ArrayLike = ()) -> None:
        self.replicates, self.without_block = np.atleast_2d(replicates), np.asarray(without_block)
        self.repeats, self.splits = self.replicates.shape
        self.mean = float(self.replicates.mean())


def _why_no_verdict(models: Sequence[Scores]) -> str | None:
    if len(models) < 2:
        return "that takes two models"
    if models[0].splits < FEWEST_SPLITS:
        if all(model.repeats < 2 for model in models):
            return f"that takes {FEWEST_SPLITS} splits, or two repeats"
        if not all(model.without_block.size for model in models):
            return "the luck of the test nodes is not known; a run here would record it"
    return None


def _of_data(first: Scores, second: Scores, test_to_train: float) -> list[Variance]:
    """What the draw of training and test nodes adds to the variance of the mean difference."""
    has_blocks = first.without_block.size and second.without_block.size
    if first.splits < FEWEST_SPLITS:
        return [_of_test_nodes(first, second)]
    if has_blocks:
        # The splits share most test nodes. If they share few training nodes, the two change places.
        overlap = min(test_to_train, 1 / test_to_train)
        return [_of_splits(first, second, overlap), _of_test_nodes(first, second)]
    return [_of_splits(first, second, test_to_train)]


def _of_splits(first: Scores, second: Scores, overlap: float) -> Variance:
    """Overlapping splits are not independent, so the variance of their mean is not s² / k but
    s² (1 / k + overlap), where overlap is test size / training size (Nadeau and Bengio 2003).
    """
    by_split = first.replicates.mean(axis=0) - second.replicates.mean(axis=0)
    return Variance(_variance(by_split) * (1 / len(by_split) + overlap), len(by_split) - 1)


def _of_test_nodes(first: Scores, second: Scores) -> Variance:
    """The jackknife over blocks of test nodes."""
    differences = first.without_block - second.without_block
    blocks = len(differences)
    return Variance((blocks - 1) * float(differences.var()), blocks - 1)


def _of_one_repeat(models: Sequence[Scores]) -> Variance:
    """The variance between the repeats of a model, pooled over those that have several."""
    repeated = [model for model in models if model.repeats > 1]
    parts = []
    for model in repeated:
        if model.splits < FEWEST_SPLITS:  # the fits' noise is then counted nowhere else
            value = _variance(model.replicates.mean(axis=1))
        else:
            value = search_variance(model.replicates)
        parts.append(Variance(value / len(repeated), model.repeats - 1))
    return total(*parts)


def _of_repeats(first: Scores, second: Scores) -> list[Variance]:
    """A model with one repeat is taken to vary as much as the other does."""
    if min(first.repeats, second.repeats) > 1:
        return [_scaled(_of_one_repeat([each]), 1 / each.repeats) for each in (first, second)]
    return [_scaled(_of_one_repeat([first, second]), 1 / first.repeats + 1 / second.repeats)]


def _scaled(variance: Variance, factor: float) -> Variance:
    return Variance(variance.value * factor, variance.freedom)


@dataclass(frozen=True)
class Difference:
    """Without a verdict the interval is endless, and `why_no_verdict` says why."""

    mean: float
    low: float = -math.inf
    high: float = math.inf
    p: float = 1.0
    why_no_verdict: str = ""

    @property
    def has_verdict(self) -> bool:
        return not self.why_no_verdict

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def difference_variance(first: Scores, second: Scores, test_to_train: float) -> Variance:
    return total(*_of_data(first, second, test_to_train), *_of_repeats(first, second))


def paired_difference(first: Scores, second: Scores, test_to_train: float) -> Difference:
    """`first - second`, paired by split, with the variance of the data and of both searches."""
    mean = first.mean - second.mean
    if reason := _why_no_verdict([first, second]):
        return Difference(mean, why_no_verdict=reason)
    return t_test(mean, difference_variance(first, second, test_to_train))


def t_test(mean: float, variance: Variance) -> Difference:
    if not variance.value:
        return Difference(mean, why_no_verdict="the difference never varies")
    error = math.sqrt(variance.value)
    margin = float(stats.t.isf(ALPHA / 2, variance.freedom)) * error
    p = 2 * stats.t.sf(abs(mean) / error, variance.freedom)
    return Difference(mean, mean - margin, mean + margin, float(p))


def clear_among(differences: Sequence[Difference]) -> list[bool]:
    """Which of them hold when their number is allowed for, by Holm's method."""
    clear = [False] * len(differences)
    for rank, place in enumerate(np.argsort([each.p for each in differences], kind="stable")):
        if differences[place].p * (len(differences) - rank) >= ALPHA:
            break
        clear[place] = True
    return clear


@dataclass(frozen=True)
class Contenders:
    """The models that could be the best, and the smallest gap that could rule one out."""

    models: set[str]
    detectable: float = math.inf
    why_no_verdict: str = ""


def contenders(scores: Mapping[str, Scores], test_to_train: float) -> Contenders:
    """Hsu's multiple comparisons with the best.

    It pools the pairs' variances, which is unfair to a model that varies more than the others. So a
    model is ruled out only by a rival whose lead is also clear in their own paired test.
    """
    models, rivals = list(scores.values()), len(scores) - 1
    if reason := _why_no_verdict(models):
        return Contenders(set(scores), why_no_verdict=reason)
    of_pairs = [total(*_of_data(a, b, test_to_train)) for a, b in combinations(models, 2)]
    freedom = rivals * max(pair.freedom for pair in of_pairs)
    of_data = Variance(float(np.mean([pair.value for pair in of_pairs])), freedom)
    of_one_repeat = _of_one_repeat(models)
    if not total(of_data, of_one_repeat).value:
        return Contenders(set(scores), why_no_verdict="the differences never vary")

    def gap(first: Scores, second: Scores) -> float:
        pooled = total(of_data, _scaled(of_one_repeat, 1 / first.repeats + 1 / second.repeats))
        critical = dunnett(rivals, max(math.floor(pooled.freedom + 1e-9), 1))
        return critical * math.sqrt(pooled.value)

    def beats(rival: Scores, model: Scores) -> bool:
        is_far_ahead = rival.mean - model.mean > gap(rival, model)
        return is_far_ahead and paired_difference(rival, model, test_to_train).low > 0

    kept = {name for name in scores if not any(beats(each, scores[name]) for each in models)}
    return Contenders(kept, min(gap(a, b) for a, b in combinations(models, 2)))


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
