"""One rule for a value that may be a label or mean "unknown": the data settle it, or the user."""

import re

import numpy as np

from harness.errors import InputError
from harness.targets.base import GivenLabels

# A number that stands so many times as often as any other but 0 is a code rather than an amount.
SPIKE = 5
NINES = re.compile(r"-99+\.0")


def means_unknown(given: GivenLabels, rows: np.ndarray, what: str, answers: str) -> bool:
    """Say whether these rows are unlabelled, which the user's own splits may show. Or else ask."""
    if given.in_a_split is not None and given.in_a_split[rows].all():
        return False
    if given.in_a_split is not None and not given.in_a_split[rows].any():
        given.notes.append(f"{what} means unlabelled, as no split holds such a node")
        return True
    raise InputError(
        f"{given.at(rows.argmax())}: {what} is ambiguous, as it may mean unknown, and "
        f"{rows.sum()} of {len(rows)} nodes have it; {answers}"
    )


def negative_code(numbers: np.ndarray) -> float | None:
    """Return the negative whole number, such as -1 or -999, that may stand for a missing label."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    is_negative = values < 0
    if not is_negative.any():
        return None
    lowest_stands_out = is_negative.sum() == 1 or (
        NINES.fullmatch(str(values[0])) and values[1] > values[0] / 2
    )
    if lowest_stands_out and values[0] % 1 == 0:
        return float(values[0])
    *others, commonest = np.argsort(counts * (values != 0))
    is_a_spike = counts[commonest] >= SPIKE * counts[others[-1]] if others else False
    is_a_code = is_a_spike and is_negative[commonest] and values[commonest] % 1 == 0
    return float(values[commonest]) if is_a_code else None


def code_means_unknown(given: GivenLabels, code: float) -> bool:
    answers = f"give --unlabelled={code:.0f} if it does, or --unlabelled '' if it is a label"
    return means_unknown(given, given.numbers[:, 0] == code, f"the label {code:.0f}", answers)
