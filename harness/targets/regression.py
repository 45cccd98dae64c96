"""Each node has an amount. Labels are one column of numbers, with NaN for a gap."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.stats import rankdata

from harness.errors import InputError
from harness.targets.base import SEVERAL_AMOUNTS, UNLABELLED, GivenLabels, Sign, Target
from harness.targets.metrics import Metric, by_name, relative_error
from harness.targets.unknown import code_means_unknown, negative_code
from harness.words import MISSING_WORDS

if TYPE_CHECKING:
    from torch import Tensor

# More distinct whole numbers than this may be counts as well as classes.
FEW_CLASSES = 10
# Fewer fractions than this share may be slips among classes.
FEW_FRACTIONS = 0.05
# A label is taken for a slip if it lies this many times as far from the median as all but the
# outermost few do.
SLIP, OUTERMOST = 20, 0.002
# So that the squares of the errors stay finite.
LARGEST = 3.4e38
STRATA = 10


def _r2(predictions: np.ndarray, labels: np.ndarray) -> float:
    return 100 * (1 - float(np.square(predictions - labels).mean() / labels.var()))


def _r2_error(score: float, nodes: int) -> float:
    return (100 - score) * math.sqrt(2 / nodes)


def _mae(predictions: np.ndarray, labels: np.ndarray) -> float:
    return float(np.abs(predictions - labels).mean())


def _rmse(predictions: np.ndarray, labels: np.ndarray) -> float:
    return math.sqrt(np.square(predictions - labels).mean())


def _error(name: str, measure: Callable[[np.ndarray, np.ndarray], float]) -> Metric:
    """A fifth of a constant guess's error is an R² of 96."""
    return Metric(name, name.upper(), measure, relative_error, True, False, revealing_share=0.8)


@dataclass(frozen=True)
class Regression(Target):
    """Models learn standardised labels by the squared error, and so predict the mean.

    Under `mae` they learn by the absolute error, and predict the median. Only then is a tail drawn
    in by asinh, which leaves a median where it is and would lower a mean.
    """

    bounds: tuple[float, float] = (-math.inf, math.inf)
    median: float = 0.0
    tail_scale: float = 0.0  # 0 without asinh
    mean: float = 0.0
    deviation: float = 1.0

    task = "regression"
    metrics = by_name(
        Metric("r2", "R²", _r2, _r2_error, revealing_share=0.96),
        _error("mae", _mae),
        _error("rmse", _rmse),
    )
    precision = np.float64
    stratum, node_score = "tenth of the labels", "Mean absolute error"

    @classmethod
    def sign_in(cls, given: GivenLabels) -> Sign | None:
        numbers = given.numbers[np.isfinite(given.numbers)]
        if len(given.headings) > 1 or len(numbers) <= (~given.is_gap).sum() / 2:
            return None
        distinct = np.unique(numbers)
        if fractions := (numbers % 1 != 0).mean():
            return Sign("fractions", fractions >= FEW_FRACTIONS)
        if len(distinct) > FEW_CLASSES:
            return Sign(f"{len(distinct)} distinct whole numbers", False)
        is_signed = (distinct < 0).sum() > 1 and given.unlabelled is None
        return Sign("several negative numbers", False) if is_signed else None

    @classmethod
    def read(cls, given: GivenLabels) -> tuple[np.ndarray, list[str]]:
        if len(given.headings) > 1:
            raise InputError(f"{given.where} {SEVERAL_AMOUNTS}")
        is_gap = given.is_gap[:, 0] | given.texts.str.lower().isin(MISSING_WORDS).to_numpy()
        for row in np.flatnonzero(~(np.abs(given.numbers[:, 0]) <= LARGEST) & ~is_gap)[:1]:
            raise InputError(
                f"{given.at(row)}: the label {given.texts.iloc[row][:40]!r} "
                "is no finite number below 3e38; give one, or list it with --unlabelled"
            )
        code = negative_code(given.numbers) if given.unlabelled is None else None
        if code is not None and code_means_unknown(given, code):
            is_gap = is_gap | (given.numbers[:, 0] == code)
        if len(np.unique(given.numbers[~is_gap])) < 2:
            raise InputError(f"{given.where} has fewer than two distinct labels; label more nodes")
        return np.where(is_gap[:, None], np.nan, given.numbers), given.headings

    def strata(self, labels: np.ndarray) -> np.ndarray:
        strata, known = np.full(len(labels), UNLABELLED), self.is_known(labels)
        bins = min(STRATA, max(known.sum() // STRATA, 1))
        strata[known] = (rankdata(labels[known, 0], "min") - 1) * bins // known.sum()
        return strata

    @property
    def strata_names(self) -> list[str]:
        return [str(number + 1) for number in range(STRATA)]

    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        return _correlation(first[:, 0], second[:, 0])

    def without_tails(self, labels: np.ndarray) -> np.ndarray:
        return rankdata(labels, axis=0)

    def summary(self, labels: np.ndarray) -> str:
        low, middle, high = np.quantile(labels, [0, 0.5, 1])
        return f"regression, on labels from {low:g} to {high:g} with the median {middle:g}"

    def shown(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, 0]

    def fitted(self, training_labels: np.ndarray, metric: str = "") -> Self:
        median = float(np.median(training_labels))
        distances = np.abs(training_labels - median)
        nonzero = distances[distances > 0] if distances.any() else np.ones(1)
        reach = SLIP * np.quantile(nonzero, 1 - OUTERMOST, method="lower")
        sound = training_labels[distances <= reach]
        # Amounts that are never negative are never predicted below the smallest either.
        has_floor = training_labels.min() >= 0 or training_labels.min() < sound.min()
        low = float(sound.min()) if has_floor else -math.inf
        high = float(sound.max()) if training_labels.max() > sound.max() else math.inf
        tail_scale = float(np.median(nonzero)) if metric == "mae" else 0.0
        target = replace(self, bounds=(low, high), median=median, tail_scale=tail_scale)
        values = target._drawn_in(training_labels)
        return replace(target, mean=float(values.mean()), deviation=float(values.std()) or 1.0)

    def _drawn_in(self, labels: np.ndarray) -> np.ndarray:
        labels = labels.clip(*self.bounds)
        return np.arcsinh((labels - self.median) / self.tail_scale) if self.tail_scale else labels

    def encoded(self, labels: np.ndarray) -> np.ndarray:
        return ((self._drawn_in(labels) - self.mean) / self.deviation).astype(np.float32)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        values = self.mean + self.deviation * outputs.astype(np.float64)
        values = values.clip(*self._drawn_in(np.array(self.bounds)))
        return self.median + self.tail_scale * np.sinh(values) if self.tail_scale else values

    @property
    def wants_median(self) -> bool:
        return self.tail_scale > 0

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        errors = outputs - labels
        return (errors.abs() if self.wants_median else errors.square()).mean()

    @staticmethod
    def link(outputs: np.ndarray) -> np.ndarray:
        return outputs

    @staticmethod
    def unlink(linked: np.ndarray) -> np.ndarray:
        return linked

    def why_undefined(self, metric: Metric, labels: np.ndarray) -> str | None:
        return "all have one label" if metric.name == "r2" and not np.ptp(labels) else None

    def constant(self, labels: np.ndarray, metric: str) -> np.ndarray:
        return np.median(labels, axis=0) if metric == "mae" else labels.mean(axis=0)

    def node_scores(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.abs(predictions - labels)[:, 0]

    def columns(
        self, predictions: np.ndarray, thresholds: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        return {"label": predictions[:, 0]}


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
