"""The interval for a difference between two models, and what follows from such intervals.

Scores here are merits, for which higher is better. docs/protocol.md explains the variances.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
# A standard error below this share of the scores themselves is only rounding.
ROUNDING = 1e-10
# With fewer, the splits' own spread says next to nothing, and a verdict is about these very splits.
FEWEST_SPLITS = 3
FEWEST_GRAPHS = 3
# The variance is raised by this factor, for the training nodes that splits share. It is the least
# with which `python -m benchmarks.coverage` meets its target.
WIDENING = 1.3
# With fewer training than test nodes the splits' luck is most of the variance, even where a few
# splits happen to agree. The degrees of freedom are then at most this many times the splits' own.
FEW_LABELS_FREEDOM = 3

Outcome = Literal["win", "loss", "equal", "undecided"]


class Variance(NamedTuple):
    """An estimate, with its degrees of freedom."""

    value: float
    freedom: float

    def times(self, factor: float) -> "Variance":
        return Variance(self.value * factor, self.freedom)


def total(*parts: Variance) -> Variance:
    """Add independent estimates, with Satterthwaite's degrees of freedom."""
    value = sum(part.value for part in parts)
    spread = sum((part.value / value) ** 2 / part.freedom for part in parts if part.value > 0)
    return Variance(value, 1 / spread) if spread else Variance(0.0, 0.0)


class Scores:
    """One model on one graph.

    `replicates` are [repeats, splits]. `block_effects` are [splits, blocks]: how each split's score
    changes without each block of test nodes. An older snapshot has at most `without_block`.
    """

    def __init__(
        self, replicates: ArrayLike, block_effects: ArrayLike = (), without_block: ArrayLike = ()
    ) -> None:
        self.replicates, self.block_effects = np.atleast_2d(replicates), np.asarray(block_effects)
        self.without_block = np.asarray(without_block)
        self.repeats, self.splits = self.replicates.shape
        self.mean = float(self.replicates.mean())

    @classmethod
    def averaged(cls, models: Sequence["Scores"]) -> "Scores":
        repeats = min(each.repeats for each in models)
        replicates = np.mean([each.replicates[:repeats] for each in models], axis=0)
        blocks = [each.block_effects for each in models], [each.without_block for each in models]
        return cls(replicates, *(np.mean(x, axis=0) if all(map(len, x)) else () for x in blocks))


@dataclass(frozen=True)
class Difference:
    """Without a verdict the interval is endless, and `why_no_verdict` says why."""

    mean: float
    low: float = -math.inf
    high: float = math.inf
    p: float = 1.0
    why_no_verdict: str = ""
    variance: Variance = Variance(0.0, 0.0)  # noqa: RUF009, since it is a tuple
    floor: float = 0.0  # the variance that no number of splits would remove
    is_wide: bool = False  # whether it is Nadeau and Bengio's interval, for lack of blocks

    @property
    def has_verdict(self) -> bool:
        return not self.why_no_verdict

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def outcome(self, margin: float) -> Outcome:
        if self.excludes_zero:
            return "win" if self.mean > 0 else "loss"
        return "equal" if -margin < self.low and self.high < margin else "undecided"

    def splits_to_settle(self, splits: int, margin: float, most: int) -> int | None:
        """Return how many splits in all would decide it at this mean, or None if `most` do not."""
        room = max(abs(self.mean), margin - abs(self.mean))
        for count in range(splits + 1, most + 1):
            variance = self.floor + (self.variance.value - self.floor) * splits / count
            # Half a standard error to spare, so that it is more likely than not.
            if (stats.t.isf(ALPHA / 2, count - 1) + 0.5) * math.sqrt(variance) < room:
                return count
        return None


def paired_difference(
    first: Scores, second: Scores, test_to_train: float, among: Sequence[Scores] = ()
) -> Difference:
    """Return `first - second`, with the luck of the test nodes, the splits and both searches.

    A few repeats say little of a search's luck, which can be pooled over the models of `among`.
    """
    mean, has_blocks = first.mean - second.mean, all(x.block_effects.size for x in (first, second))
    if first.splits < FEWEST_SPLITS:
        if first.repeats == second.repeats == 1:
            return Difference(mean, why_no_verdict="that takes 3 splits, or two repeats")
        if not has_blocks and not all(each.without_block.size for each in (first, second)):
            return Difference(mean, why_no_verdict="the luck of the test nodes is not known")
    parts, reducible = (
        _by_blocks(first, second) if has_blocks else _wide(first, second, test_to_train)
    )
    variance = total(*parts, *_of_repeats(first, second, among))
    if has_blocks and test_to_train > 1 and first.splits >= FEWEST_SPLITS:
        most = FEW_LABELS_FREEDOM * (first.splits - 1)
        variance = variance._replace(freedom=min(variance.freedom, most))
    if math.sqrt(variance.value) <= ROUNDING * max(abs(first.mean), abs(second.mean)):
        return Difference(mean, why_no_verdict="the difference never varies")
    return replace(t_test(mean, variance), floor=variance.value - reducible, is_wide=not has_blocks)


def _by_blocks(first: Scores, second: Scores) -> tuple[list[Variance], float]:
    """Return the data's parts of the variance, and how much of them more splits would shrink.

    Blocks and splits are crossed random effects. The blocks' variance of the mean over all splits
    counts a node that is tested twice rightly. The splits add what the blocks leave unexplained.
    """
    effects, splits = first.block_effects - second.block_effects, first.splits
    of_nodes = _jackknife(effects.mean(axis=0))
    if splits < FEWEST_SPLITS:
        return [of_nodes], 0.0
    of_nodes = of_nodes.times(WIDENING)
    explained = sum(_jackknife(each).value for each in effects - effects.mean(axis=0))
    explained /= splits * (splits - 1)
    excess = WIDENING * max(_split_variance(first, second) / splits - explained, 0.0)
    reducible = excess + min(WIDENING * explained, of_nodes.value)
    return [of_nodes, Variance(excess, splits - 1)], reducible


def _wide(first: Scores, second: Scores, overlap: float) -> tuple[list[Variance], float]:
    """Without blocks, the variance of the mean is s² (1 / splits + test size / training size), as
    in Nadeau and Bengio (2003). That is about twice too wide.
    """
    parts = []
    if first.without_block.size and second.without_block.size:
        parts.append(_jackknife(first.without_block - second.without_block))
        # The splits share most test nodes. If they share few training nodes, the two change places.
        overlap = min(overlap, 1 / overlap)
    if first.splits < FEWEST_SPLITS:
        return parts, 0.0
    spread, splits = _split_variance(first, second), first.splits
    return [*parts, Variance(spread * (1 / splits + overlap), splits - 1)], spread / splits


def _jackknife(without_each: np.ndarray) -> Variance:
    blocks = len(without_each)
    return Variance((blocks - 1) * float(without_each.var()), blocks - 1)


def _split_variance(first: Scores, second: Scores) -> float:
    return float((first.replicates.mean(axis=0) - second.replicates.mean(axis=0)).var(ddof=1))


def search_variance(replicates: np.ndarray) -> float:
    """Return the variance between repeats that the fits' own noise does not explain."""
    (repeats, splits), by_repeat = replicates.shape, replicates.mean(axis=1)
    if splits < FEWEST_SPLITS:  # the fits' noise is then counted nowhere else
        return float(by_repeat.var(ddof=1))
    residuals = replicates - replicates.mean(axis=0) - by_repeat[:, None] + replicates.mean()
    of_fits = float((residuals**2).sum()) / ((repeats - 1) * (splits - 1))
    return max(float(by_repeat.var(ddof=1)) - of_fits / splits, 0.0)


def _of_repeats(first: Scores, second: Scores, among: Sequence[Scores]) -> list[Variance]:
    """Estimate the searches' variance.

    A model with one repeat is taken to vary as the others do.
    """

    def of_one_repeat(models: Sequence[Scores]) -> Variance:
        repeated = [each for each in models if each.repeats > 1]
        parts = (Variance(search_variance(x.replicates), x.repeats - 1) for x in repeated)
        return total(*parts).times(1 / max(len(repeated), 1))

    if min(first.repeats, second.repeats) > 1 and not among:
        return [of_one_repeat([each]).times(1 / each.repeats) for each in (first, second)]
    return [of_one_repeat(among or [first, second]).times(1 / first.repeats + 1 / second.repeats)]


def t_test(mean: float, variance: Variance) -> Difference:
    if not variance.value:
        return Difference(mean, why_no_verdict="the difference never varies")
    error = math.sqrt(variance.value)
    margin = float(stats.t.isf(ALPHA / 2, variance.freedom)) * error
    p = float(2 * stats.t.sf(abs(mean) / error, variance.freedom))
    return Difference(mean, mean - margin, mean + margin, p, variance=variance)


def pooled(differences: Sequence[Difference]) -> Difference:
    """Average over graphs, with the variance within them, or that between them if it is larger."""
    means, graphs = [each.mean for each in differences], len(differences)
    for each in differences:  # a graph on which the two are the same has no variance to add
        if each.why_no_verdict and (
            each.mean or graphs == 1 or "varies" not in each.why_no_verdict
        ):
            return Difference(fmean(means), why_no_verdict=each.why_no_verdict)
    variance = total(*(each.variance for each in differences)).times(1 / graphs**2)
    if graphs >= FEWEST_GRAPHS:
        between = Variance(float(np.var(means, ddof=1)) / graphs, graphs - 1)
        variance = max(variance, between)
    return replace(t_test(fmean(means), variance), is_wide=any(x.is_wide for x in differences))


def clear_among(differences: Sequence[Difference]) -> list[bool]:
    """Say which of them hold when their number is allowed for, by Holm's method."""
    clear = [False] * len(differences)
    for rank, place in enumerate(np.argsort([each.p for each in differences], kind="stable")):
        if differences[place].p * (len(differences) - rank) >= ALPHA:
            break
        clear[place] = True
    return clear


@dataclass(frozen=True)
class Contenders:
    """The `unbeaten` models lose no paired comparison. The `ruled_out` ones lose one so clearly
    that, whatever the number of rivals, the true best is among them at most 5 times in 100.
    """

    unbeaten: set[str]
    ruled_out: set[str]
    why_no_verdict: str = ""


def contenders(scores: Mapping[str, Scores], test_to_train: float) -> Contenders:
    leads = {
        (ahead, behind): paired_difference(scores[ahead], scores[behind], test_to_train)
        for ahead, behind in permutations(scores, 2)
        if scores[ahead].mean >= scores[behind].mean
    }
    if not any(lead.has_verdict for lead in leads.values()):
        reason = next((lead.why_no_verdict for lead in leads.values()), "that takes two models")
        return Contenders(set(scores), set(), reason)
    wins, models = [pair for pair, lead in leads.items() if lead.low > 0], list(scores.values())

    def is_decisive(ahead: str, behind: str) -> bool:
        """Apply Bonferroni's bound over a model's rivals. Only leads count, so it is one-sided."""
        lead = paired_difference(scores[ahead], scores[behind], test_to_train, models)
        return lead.p / 2 * (len(models) - 1) < ALPHA

    beaten = {behind for _, behind in wins}
    ruled_out = {x for x in beaten if any(is_decisive(*pair) for pair in wins if pair[1] == x)}
    return Contenders(set(scores) - beaten, ruled_out)
