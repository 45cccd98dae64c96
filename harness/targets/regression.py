"""Each node has an amount. Labels are one column of numbers, with NaN for a gap."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.stats import rankdata

from harness.errors import InputError
from harness.targets.base import UNLABELLED, GivenLabels, Sign, Target, groups_of
from harness.targets.metrics import Metric, by_name, relative_error
from harness.words import MISSING_WORDS

if TYPE_CHECKING:
    from torch import Tensor

# More distinct whole numbers than this may be counts as well as classes.
FEW_CLASSES = 10
# Fewer fractions than this share may be slips among classes.
FEW_FRACTIONS = 0.05
# A tail is heavy if the deviation is this many median distances from the median. A normal has 1.5.
HEAVY = 5
CLIPPED = 0.002  # at each end, and at least one label
REVEALING_CORRELATION = 0.98
STRATA = 10


def _r2(predictions: np.ndarray, labels: np.ndarray) -> float:
    return 100 * (1 - float(np.square(predictions - labels).mean() / labels.var()))


def _r2_error(score: float, nodes: int) -> float:
    return (100 - score) * math.sqrt(2 / nodes)


def _mae(predictions: np.ndarray, labels: np.ndarray) -> float:
    return float(np.abs(predictions - labels).mean())


def _rmse(predictions: np.ndarray, labels: np.ndarray) -> float:
    return math.sqrt(np.square(predictions - labels).mean())


@dataclass(frozen=True)
class Regression(Target):
    """Models learn standardised labels. With a heavy tail, a few nodes would be all that the loss
    sees. The outermost labels are then clipped, and a tail that stays heavy is drawn in by asinh.
    """

    bounds: tuple[float, float] = (-math.inf, math.inf)
    median: float = 0.0
    tail_scale: float = 0.0  # 0 without asinh
    mean: float = 0.0
    deviation: float = 1.0

    task = "regression"
    metrics = by_name(
        Metric("r2", "R²", _r2, _r2_error),
        Metric("mae", "MAE", _mae, relative_error, lower_is_better=True, in_percent=False),
        Metric("rmse", "RMSE", _rmse, relative_error, lower_is_better=True, in_percent=False),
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
        is_gap = given.is_gap[:, 0] | given.texts.str.lower().isin(MISSING_WORDS).to_numpy()
        for row in np.flatnonzero(~np.isfinite(given.numbers[:, 0]) & ~is_gap)[:1]:
            raise InputError(
                f"{given.at(row)}: the label {given.texts.iloc[row][:40]!r} "
                "is no finite number; give one, or list it with --unlabelled"
            )
        if len(np.unique(given.numbers[~is_gap])) < 2:
            raise InputError(f"{given.where} has fewer than two distinct labels; label more nodes")
        return given.numbers, given.headings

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

    def is_given_away_by(self, column: np.ndarray, labels: np.ndarray) -> bool:
        """By its order, or by the other nodes with about its value, as with bands of amounts."""
        ranks, group = rankdata(labels), groups_of(column)
        others = np.bincount(group)[group] - 1
        guess = (np.bincount(group, ranks)[group] - ranks) / others.clip(min=1)
        by_group = _correlation(np.where(others, guess, ranks.mean()), ranks)
        return max(abs(_correlation(rankdata(column), ranks)), by_group) >= REVEALING_CORRELATION

    def summary(self, labels: np.ndarray) -> str:
        low, middle, high = np.quantile(labels, [0, 0.5, 1])
        return f"regression, on labels from {low:g} to {high:g} with the median {middle:g}"

    def shown(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, 0]

    def fitted(self, training_labels: np.ndarray) -> Self:
        median = float(np.median(training_labels))
        distances = np.abs(training_labels - median)
        usual = float(np.median(distances[distances > 0])) if distances.any() else 0.0
        target = self
        if training_labels.std() > HEAVY * usual:
            low = float(np.quantile(training_labels, CLIPPED, method="higher"))
            high = float(np.quantile(training_labels, 1 - CLIPPED, method="lower"))
            is_heavy = training_labels.clip(low, high).std() > HEAVY * usual
            target = replace(
                self, bounds=(low, high), median=median, tail_scale=usual if is_heavy else 0.0
            )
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

    @staticmethod
    def loss(outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs - labels).square().mean()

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

    def columns(self, predictions: np.ndarray, margins: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": predictions[:, 0]}


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
