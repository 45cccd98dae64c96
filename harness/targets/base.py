"""What the rest of the harness may ask of a target.

A model's *outputs* become *predictions* by the link and, if the labels were scaled for training, by
undoing that. Predictions have a row for each node, and `width` columns.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from harness.targets.calibration import Calibration
from harness.targets.metrics import Metric

if TYPE_CHECKING:
    import pandas as pd
    from torch import Tensor

CLASSIFICATION = "classification"
# The stratum, and the class, of a node without a label.
UNLABELLED = -1
SEVERAL_AMOUNTS = (
    "has several columns of amounts, and a run predicts one; give one of them as the label"
)


@dataclass(frozen=True)
class GivenLabels:
    """The label columns of a user's file. `texts` is the first of them, by its row's number."""

    headings: list[str]
    texts: pd.Series
    is_gap: np.ndarray  # [nodes, columns]: empty, or listed as unlabelled
    as_numbers: Callable[[], np.ndarray]
    where: str
    unlabelled: list[str] | None
    notes: list[str]
    in_a_split: np.ndarray | None = None  # by row, if the user gave splits

    @cached_property
    def numbers(self) -> np.ndarray:
        """[nodes, columns], with NaN for a gap or a word."""
        return np.where(self.is_gap, np.nan, self.as_numbers())

    def at(self, position: Any) -> str:
        return f"{self.where}, row {self.texts.index[position]}"


class Sign(NamedTuple):
    """What shows that labels are of some kind. Unless it `is_sure`, the user is asked."""

    what: str
    is_sure: bool


@dataclass(frozen=True)
class Target(ABC):
    names: list[str]  # of the columns of a prediction

    task: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]
    precision: ClassVar[type] = np.float32  # of stored predictions
    # What tables call a stratum, and the measure of `node_scores`.
    stratum: ClassVar[str]
    node_score: ClassVar[str]

    @property
    def width(self) -> int:
        return len(self.names)

    # Reading

    @classmethod
    def sign_in(cls, given: GivenLabels) -> Sign | None:
        return None

    @classmethod
    @abstractmethod
    def read(cls, given: GivenLabels) -> tuple[np.ndarray, list[str]]:
        """The labels, and the names."""

    @classmethod
    def numbered(cls, labels: np.ndarray) -> list[str]:
        """Make up names for labels that came without any."""
        return list(map(str, range(labels.shape[1])))

    # Labels

    def is_known(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels[:, 0])

    @abstractmethod
    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Each node's place in `strata_names`. A split divides each stratum alike."""

    @property
    @abstractmethod
    def strata_names(self) -> list[str]: ...

    @abstractmethod
    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        """Measure how alike the labels at the two ends of edges are."""

    def without_tails(self, labels: np.ndarray) -> np.ndarray:
        """Return labels among which no few nodes decide a score, for the check of leaks."""
        return labels

    @abstractmethod
    def summary(self, labels: np.ndarray) -> str: ...

    @abstractmethod
    def shown(self, labels: np.ndarray) -> np.ndarray:
        """Return the labels as the user would write them."""

    # Training

    def fitted(self, training_labels: np.ndarray, metric: str = "") -> Self:
        return self

    def encoded(self, labels: np.ndarray) -> np.ndarray:
        """Return the labels as a model is given them."""
        return labels.astype(np.float32)

    @abstractmethod
    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor: ...

    @property
    def wants_median(self) -> bool:
        """Whether a prediction is to be the median, and so the loss is the absolute error."""
        return False

    @staticmethod
    @abstractmethod
    def link(outputs: np.ndarray) -> np.ndarray: ...

    @staticmethod
    @abstractmethod
    def unlink(linked: np.ndarray) -> np.ndarray:
        """Invert the link, for a method that gives, say, probabilities and no raw outputs."""

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return self.link(outputs.astype(np.float64))

    # Scoring

    def usual_metric(self, labels: np.ndarray) -> str:
        return next(iter(self.metrics))

    def why_undefined(self, metric: Metric, labels: np.ndarray) -> str | None:
        """Say why the metric is undefined on these labels of one part of a split, if it is."""
        return None

    def left_out(self, parts: list[np.ndarray]) -> str | None:
        """What a score leaves out in some of these parts' labels."""
        return None

    def perfect(self, labels: np.ndarray) -> np.ndarray:
        """The predictions that are right."""
        return labels

    def constant(self, labels: np.ndarray, metric: str) -> np.ndarray:
        """The best prediction that knows only these labels."""
        return self.perfect(labels).mean(axis=0)

    def mean_loss(self, predictions: np.ndarray, labels: np.ndarray) -> float | None:
        """The loss that MPformer's bounds are about, if this is it."""
        return None

    @abstractmethod
    def node_scores(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray: ...

    # Predicting

    def calibration(
        self, predictions: np.ndarray, labels: np.ndarray, with_biases: bool
    ) -> Calibration:
        """Return the map to calibrated predictions, from those of the validation nodes."""
        return np.asarray

    def thresholds(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        """Return the probability from which each column is named, chosen on validation nodes."""
        return None

    @abstractmethod
    def columns(
        self, predictions: np.ndarray, thresholds: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        """Return `label` and any other columns. Without thresholds, the label is the likeliest."""
