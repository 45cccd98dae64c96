"""Each node has one class. Labels are the classes' numbers, and predictions their probabilities."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from harness.errors import InputError
from harness.escape import NUMBER
from harness.limits import require_within
from harness.targets.base import CLASSIFICATION, UNLABELLED, GivenLabels, Sign, Target
from harness.targets.calibration import Calibration, fit_calibration
from harness.targets.metrics import Metric, average_precision, best_threshold, by_name, roc_auc
from harness.targets.unknown import NINES, code_means_unknown, negative_code
from harness.words import MISSING_WORDS, named, natural_order, plainly

if TYPE_CHECKING:
    from torch import Tensor

NEGATIVE = re.compile(r"[-\N{MINUS SIGN}]\d")
# With a class of this share, a constant guess gets an accuracy that is hard to beat.
LARGE_MAJORITY = 0.7
# So that a probability of 0 gives a large loss, and not an infinite one.
SMALLEST = 1e-30


def _accuracy(chances: np.ndarray, labels: np.ndarray) -> float:
    return 100 * int((chances.argmax(axis=1) == labels).sum()) / len(labels)


def _counts(chances: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Count each class's true positives, its nodes, and the nodes predicted as it."""
    called = chances.argmax(axis=1)
    groups = (labels[called == labels], labels, called)
    return [np.bincount(each, minlength=chances.shape[1]) for each in groups]


def _balanced_accuracy(chances: np.ndarray, labels: np.ndarray) -> float:
    right, true, _ = _counts(chances, labels)
    return 100 * fmean(right[true > 0] / true[true > 0])


def _macro_f1(chances: np.ndarray, labels: np.ndarray) -> float:
    right, true, called = _counts(chances, labels)
    seen = true + called > 0
    return 200 * fmean(right[seen] / (true + called)[seen])


def _one_against_rest(
    measure: Callable[[np.ndarray, np.ndarray], float], chances: np.ndarray, labels: np.ndarray
) -> float:
    """Score the second of two classes, or average over more, less any that is absent."""
    if chances.shape[1] == 2:  # the odds stay apart where a probability has rounded to 1
        return measure(np.diff(Classes.unlink(chances.astype(float)))[:, 0], labels == 1)
    return fmean(measure(chances[:, each], labels == each) for each in np.unique(labels))


class Classes(Target):
    task = CLASSIFICATION
    metrics = by_name(
        Metric("accuracy", "accuracy", _accuracy),
        Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy),
        Metric("macro_f1", "macro F1", _macro_f1),
        Metric("roc_auc", "ROC AUC", partial(_one_against_rest, roc_auc), revealing_share=0.96),
        Metric(
            "average_precision", "average precision", partial(_one_against_rest, average_precision)
        ),
    )
    stratum, node_score = "class", "Accuracy in percent"

    @classmethod
    def sign_in(cls, given: GivenLabels) -> Sign | None:
        is_one_hot = len(given.headings) > 1 and not _not_one_hot(given).any()
        return Sign("one-hot classes", True) if is_one_hot else None

    @classmethod
    def read(cls, given: GivenLabels) -> tuple[np.ndarray, list[str]]:
        if len(given.headings) > 1:
            return _from_one_hot(given)
        texts, first = np.unique(given.texts.to_numpy(str), return_index=True)
        places = {str(texts[k]): first[k] for k in first.argsort() if not given.is_gap[first[k], 0]}
        for spelling in _unknown_spellings(given, list(places)):
            del places[spelling]
        require_within(given.where, "classes", len(places))
        _refuse_twins(places, given)
        if given.unlabelled is None:
            _refuse_placeholders(places, given)
        if len(names := sorted(places, key=natural_order)) < 2:
            found = f"only the class {names[0]!r}" if names else "no labels"
            raise InputError(f"{given.where} has {found}; label nodes of at least two classes")
        numbers = given.texts.map({name: number for number, name in enumerate(names)})
        return numbers.fillna(UNLABELLED).to_numpy(np.int64), names

    @classmethod
    def numbered(cls, labels: np.ndarray) -> list[str]:
        return list(map(str, range(labels.max() + 1)))

    def is_known(self, labels: np.ndarray) -> np.ndarray:
        return labels != UNLABELLED

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    @property
    def strata_names(self) -> list[str]:
        return self.names

    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        return float((first == second).mean())

    def summary(self, labels: np.ndarray) -> str:
        sizes = zip(self.names, np.bincount(labels, minlength=self.width), strict=True)
        return named(f"{self.width} classes", [f"{name} ({size})" for name, size in sizes])[0]

    def shown(self, labels: np.ndarray) -> np.ndarray:
        return np.array([*self.names, ""])[labels]  # the last is that of -1

    def encoded(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.int64)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs, labels)

    @staticmethod
    def link(outputs: np.ndarray) -> np.ndarray:
        weights = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    @staticmethod
    def unlink(linked: np.ndarray) -> np.ndarray:
        """Rows need not sum to 1, and a row of zeros stands for no opinion."""
        if (linked < 0).any():
            raise ValueError("negative numbers; give probabilities, as softmax does")
        linked = linked.clip(min=SMALLEST)
        return np.log(linked / linked.sum(axis=1, keepdims=True))

    def usual_metric(self, labels: np.ndarray) -> str:
        if np.bincount(labels).max() < LARGE_MAJORITY * len(labels):
            return "accuracy"
        return "average_precision" if self.width == 2 else "macro_f1"

    def why_undefined(self, metric: Metric, labels: np.ndarray) -> str | None:
        ranks = metric.name in ("roc_auc", "average_precision")
        return "are all of one class" if ranks and len(np.unique(labels)) < 2 else None

    def perfect(self, labels: np.ndarray) -> np.ndarray:
        return np.eye(self.width, dtype=np.float32)[labels]

    def constant(self, labels: np.ndarray, metric: str) -> np.ndarray:
        return np.bincount(labels, minlength=self.width) / len(labels)

    def mean_loss(self, predictions: np.ndarray, labels: np.ndarray) -> float:
        return -float(self.unlink(predictions)[np.arange(len(labels)), labels].mean())

    def node_scores(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return 100.0 * (predictions.argmax(axis=1) == labels)

    def calibration(
        self, predictions: np.ndarray, labels: np.ndarray, with_biases: bool
    ) -> Calibration:
        calibrated = fit_calibration(self.unlink(predictions.astype(float)), labels, with_biases)
        return lambda rows: calibrated(self.unlink(rows.astype(float)))

    def thresholds(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        if self.width > 2:
            return None
        second = best_threshold(predictions[:, 1], labels == 1)
        return np.array([1 - second, second])

    def columns(
        self, predictions: np.ndarray, thresholds: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        chances = {f"p_{name}": each for name, each in zip(self.names, predictions.T, strict=True)}
        margins = predictions if thresholds is None else predictions - thresholds
        return {"label": self.shown(margins.argmax(axis=1)), **chances}


def _not_one_hot(given: GivenLabels) -> np.ndarray:
    """Mark the rows that are not empty, and do not hold a single 1 among zeros."""
    is_one_hot = np.isin(given.numbers, (0, 1)).all(axis=1) & (given.numbers.sum(axis=1) == 1)
    return ~is_one_hot & ~given.is_gap.all(axis=1)


def _from_one_hot(given: GivenLabels) -> tuple[np.ndarray, list[str]]:
    """Convert one-hot rows to classes. A row of zeros is unlabelled."""
    require_within(given.where, "classes", len(given.headings))
    if (faulty := _not_one_hot(given) & given.numbers.any(axis=1)).any():
        raise InputError(
            f"{given.at(faulty.argmax())} has several columns of labels that are not one-hot, and "
            "classification takes one class for each node; name its column, or give another --task"
        )
    has = given.numbers == 1
    return np.where(has.any(axis=1), has.argmax(axis=1), UNLABELLED), given.headings


def _unknown_spellings(given: GivenLabels, labels: list[str]) -> set[str]:
    """Return the labels, such as -1 and -1.0, that are a code for unknown."""
    if given.unlabelled is not None or not any(map(NEGATIVE.match, labels)):
        return set()
    numbers = given.numbers[:, 0]
    if (code := negative_code(numbers)) is None:
        return set()
    spellings = set(given.texts[numbers == code])
    if len(labels) - len(spellings) < 2:  # as with -1 and 1
        return set()
    # Beside words, or beside 1, 2 and 3, it continues no scale. Beside 0 and 1 it may.
    if np.isin(numbers, (code + 1, 0)).any() and not NINES.fullmatch(str(code)):
        return spellings if code_means_unknown(given, code) else set()
    given.notes.append(f"the label {code:.0f} means unlabelled")
    return spellings


def _refuse_twins(places: dict[str, int], given: GivenLabels) -> None:
    """Refuse `Cat` beside `cat`, which is far more often a slip than a class."""
    spellings: dict[str, str] = {}
    for label, place in places.items():
        if (twin := spellings.setdefault(plainly(label), label)) != label:
            raise InputError(
                f"{given.at(place)}: the label {label!r} is ambiguous beside {twin!r} in row "
                f"{given.texts.index[places[twin]]}; spell them alike if they are one class, or "
                "more differently"
            )


def _refuse_placeholders(places: dict[str, int], given: GivenLabels) -> None:
    words = [label for label in places if not (NUMBER.match(label) or NEGATIVE.match(label))]
    numbers = len(places) - len(words)
    doubtful = [word for word in words if word.casefold() in MISSING_WORDS]
    if numbers > len(words) == 1:
        doubtful = words
    elif not numbers:  # beside "mild" and "severe", "none" is a class
        doubtful = [word for word in doubtful if word.casefold() != "none"]
    if doubtful:
        raise InputError(
            f"{given.at(places[doubtful[0]])}: the label {doubtful[0]!r} is ambiguous among "
            f"{'numbers' if numbers else 'classes'}; list the labels that are no class with "
            "--unlabelled, or give --unlabelled '' if all are classes"
        )
