"""Each node has any number of labels. They are a matrix of 0 and 1, with NaN for a node's gap."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from harness.errors import InputError
from harness.limits import require_within
from harness.targets.base import UNLABELLED, GivenLabels, Sign, Target
from harness.targets.classes import REVEALING_RECALL, held_out_recall
from harness.targets.metrics import Metric, average_precision, best_threshold, by_name, roc_auc
from harness.words import named, natural_order

if TYPE_CHECKING:
    from torch import Tensor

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


def _tags(text: str) -> set[str]:
    """As in a;b, a|b, a,b or Python's ['a', 'b']."""
    return {part.strip(" []'\"") for part in re.split("[;|,]", text)} - {""}


class MultiLabel(Target):
    task = "multi-label"
    metrics = by_name(
        Metric(
            "average_precision", "macro average precision", partial(_over_labels, average_precision)
        ),
        Metric("roc_auc", "macro ROC AUC", partial(_over_labels, roc_auc)),
        Metric("macro_f1", "macro F1", partial(_over_labels, _f1)),
    )
    stratum, node_score = "rarest label", "The percent of labels that are right"

    @classmethod
    def sign_in(cls, given: GivenLabels) -> Sign | None:
        if len(given.headings) > 1:
            return Sign("several columns", True)
        words = given.texts[np.isnan(given.numbers[:, 0])].unique()
        uses = Counter(tag for text in {*words, *given.texts.head(1000)} for tag in _tags(text))
        for text in words:
            if len(tags := _tags(text)) > 1 and any(uses[tag] > 1 for tag in tags):
                return Sign(f"tags such as {text[:40]!r}", False)
        return None

    @classmethod
    def read(cls, given: GivenLabels) -> tuple[np.ndarray, list[str]]:
        if len(given.headings) == 1:
            return _from_tags(given)
        require_within(given.where, "classes", len(given.headings))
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

    def is_given_away_by(self, column: np.ndarray, labels: np.ndarray) -> bool:
        scored = labels[:, _is_scored(labels)].astype(int).T
        return any(held_out_recall(column, each) >= REVEALING_RECALL for each in scored)

    def summary(self, labels: np.ndarray) -> str:
        what = f"multi-label, with {labels.sum(axis=1).mean():.2f} of {self.width} labels a node"
        return named(what, self.names)[0]

    def shown(self, labels: np.ndarray) -> np.ndarray:
        names = np.array(self.names)
        return np.array([";".join(names[row == 1]) for row in labels])

    @staticmethod
    def loss(outputs: Tensor, labels: Tensor) -> Tensor:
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

    def thresholds(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.array(list(map(best_threshold, predictions.T, labels.T == 1)))

    def columns(self, predictions: np.ndarray, margins: np.ndarray) -> dict[str, np.ndarray]:
        chances = {f"p_{name}": each for name, each in zip(self.names, predictions.T, strict=True)}
        return {"label": self.shown(margins > 0), **chances}


def _from_tags(given: GivenLabels) -> tuple[np.ndarray, list[str]]:
    """An empty cell is a node with no tag. Only what --unlabelled lists is a gap."""
    is_gap = given.texts.isin(given.unlabelled or ()).to_numpy()
    codes, texts = given.texts.mask(is_gap, "").factorize()
    tags = list(map(_tags, texts))
    names = sorted(set().union(*tags), key=natural_order)
    require_within(given.where, "classes", len(names))
    if not names:
        raise InputError(f"{given.where} has no labels; give each node its tags, as in a;b")
    labels = np.array([[name in each for name in names] for each in tags], np.float32)[codes]
    labels[is_gap] = np.nan
    return labels, names
