"""Each node has any number of labels. They are a matrix of 0 and 1, with NaN for a node's gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from harness.errors import InputError
from harness.limits import require_within
from harness.targets.base import SEVERAL_AMOUNTS, UNLABELLED, GivenLabels, Sign, Target
from harness.targets.calibration import Calibration, fit_calibration
from harness.targets.metrics import Metric, average_precision, best_threshold, by_name, roc_auc
from harness.targets.tags import read_tags, tags_in
from harness.words import named

if TYPE_CHECKING:
    from torch import Tensor

FEW_VALUES = 10
NEAREST = 1e-12  # to a probability of 0 or 1


def _f1(chances: np.ndarray, positive: np.ndarray) -> float:
    called = chances > 0.5
    return 200 * int((called & positive).sum()) / int(called.sum() + positive.sum())


def _is_scored(labels: np.ndarray) -> np.ndarray:
    return np.ptp(labels, axis=0) > 0


def _over_labels(
    measure: Callable[[np.ndarray, np.ndarray], float], chances: np.ndarray, labels: np.ndarray
) -> float:
    scored = np.flatnonzero(_is_scored(labels))
    return fmean(measure(chances[:, each], labels[:, each] == 1) for each in scored)


class MultiLabel(Target):
    task = "multi-label"
    metrics = by_name(
        Metric(
            "average_precision", "macro average precision", partial(_over_labels, average_precision)
        ),
        Metric("roc_auc", "macro ROC AUC", partial(_over_labels, roc_auc), revealing_share=0.96),
        Metric("macro_f1", "macro F1", partial(_over_labels, _f1)),
    )
    stratum, node_score = "rarest label", "The percent of labels that are right"

    @classmethod
    def sign_in(cls, given: GivenLabels) -> Sign | None:
        if len(given.headings) > 1:
            return Sign("several columns", True)
        words = given.texts[np.isnan(given.numbers[:, 0])].unique()
        uses = Counter(
            tag for text in {*words, *given.texts.head(1000)} for tag in set(tags_in(text))
        )
        for text in words:
            if len(tags := set(tags_in(text))) > 1 and any(uses[tag] > 1 for tag in tags):
                return Sign(f"tags such as {text[:40]!r}", False)
        return None

    @classmethod
    def read(cls, given: GivenLabels) -> tuple[np.ndarray, list[str]]:
        if len(given.headings) == 1:
            return read_tags(given)
        require_within(given.where, "classes", len(given.headings))
        if len(np.unique(given.numbers[np.isfinite(given.numbers)])) > FEW_VALUES:
            raise InputError(f"{given.where} {SEVERAL_AMOUNTS}")
        faulty = ~np.isin(given.numbers, (0, 1)) & ~given.is_gap.all(axis=1, keepdims=True)
        for row, column in np.argwhere(faulty)[:1]:
            raise InputError(
                f"{given.at(row)}: the label {given.headings[column]!r} is neither 0 nor 1; give "
                "one of those, or leave all of an unlabelled node's labels empty"
            )
        return given.numbers.astype(np.float32), given.headings

    def strata(self, labels: np.ndarray) -> np.ndarray:
        has = labels == 1
        rarest = np.where(has, has.sum(axis=0), len(labels) + 1).argmin(axis=1)
        strata = np.where(has.any(axis=1), rarest, self.width)
        return np.where(self.is_known(labels), strata, UNLABELLED)

    @property
    def strata_names(self) -> list[str]:
        return [*self.names, "(none)"]

    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        """The mean Jaccard index."""
        either = np.maximum(first, second).sum(axis=1)
        return float(((first * second).sum(axis=1) / either.clip(min=1)).mean())

    def summary(self, labels: np.ndarray) -> str:
        what = f"multi-label, with {labels.sum(axis=1).mean():.2f} of {self.width} labels a node"
        return named(what, self.names)[0]

    def shown(self, labels: np.ndarray) -> np.ndarray:
        names = np.array(self.names)
        return np.array([";".join(names[row == 1]) for row in labels])

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(outputs, labels)

    @staticmethod
    def link(outputs: np.ndarray) -> np.ndarray:
        return expit(outputs)

    @staticmethod
    def unlink(linked: np.ndarray) -> np.ndarray:
        if ((linked < 0) | (linked > 1)).any():
            raise ValueError("numbers outside 0 to 1; give each label's probability")
        return logit(linked.clip(NEAREST, 1 - NEAREST))

    def why_undefined(self, metric: Metric, labels: np.ndarray) -> str | None:
        return None if _is_scored(labels).any() else "all have the same labels"

    def left_out(self, parts: list[np.ndarray]) -> str | None:
        everywhere = np.all([_is_scored(labels) for labels in parts], axis=0)
        what = "a score leaves out any label that none or all of its nodes have, which happens to"
        return next(iter(named(what, np.array(self.names)[~everywhere].tolist())), None)

    def node_scores(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return 100 * ((predictions > 0.5) == labels).mean(axis=1)

    def calibration(
        self, predictions: np.ndarray, labels: np.ndarray, with_biases: bool
    ) -> Calibration:
        def as_two_classes(chances: np.ndarray) -> np.ndarray:
            return self.unlink(chances.astype(float))[:, None] * [0, 1]

        by_label = [
            fit_calibration(as_two_classes(chances), has.astype(int), with_biases)
            for chances, has in zip(predictions.T, labels.T, strict=True)
        ]
        return lambda rows: np.column_stack(
            [each(as_two_classes(x))[:, 1] for each, x in zip(by_label, rows.T, strict=True)]
        )

    def thresholds(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.array(list(map(best_threshold, predictions.T, labels.T == 1)))

    def columns(
        self, predictions: np.ndarray, thresholds: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        chances = {f"p_{name}": each for name, each in zip(self.names, predictions.T, strict=True)}
        are_named = predictions > (0.5 if thresholds is None else thresholds)
        return {"label": self.shown(are_named), **chances}
