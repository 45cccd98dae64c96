"""A user's own metric, named as in my_metric.py:score."""

import math
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.util import decode_source
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.files import portable
from harness.targets.base import Target
from harness.targets.metrics import Metric, relative_error
from harness.user_functions import file_and_function, function_in

SHUFFLES = 20


def own_metric(spec: str, target: Target, labels: np.ndarray) -> Metric:
    """Load a user's metric. Its direction is that in which right predictions beat a constant."""
    file, function = file_and_function(spec)
    code = decode_source(file.read_bytes())
    measure, truth = partial(_measure, f"{file}:{function}", code, math.nan), target.perfect(labels)
    perfect = measure(truth, labels)
    constant = measure(np.tile(target.constant(labels, ""), (len(labels), 1)), labels)
    if math.isnan(constant):  # as a correlation is
        shuffles = (np.random.RandomState(seed).permutation(truth) for seed in range(SHUFFLES))
        constant = fmean(measure(each, labels) for each in shuffles)
        measure = partial(_measure, f"{file}:{function}", code, constant)
    if perfect == constant or math.isnan(perfect - constant):
        raise InputError(
            f"{spec} gives {perfect} for right predictions and {constant} for a guess, so it "
            "cannot rank models; mend it"
        )
    name = portable(Path(spec)).as_posix()
    return Metric(name, function, measure, relative_error, perfect < constant, False, code, 0.98)


def _measure(
    spec: str, code: str, of_a_constant: float, predictions: np.ndarray, labels: np.ndarray
) -> float:
    """Call it as scikit-learn would: labels first, and a single column as a vector."""
    if not math.isnan(of_a_constant) and not np.ptp(predictions, axis=0).any():
        return of_a_constant
    arrays = (x[:, 0] if x.shape[1:] == (1,) else x for x in (labels, predictions))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a NaN
        score = _loaded(spec, code)(*(each.copy() for each in arrays))
    if np.size(score) != 1 or np.asarray(score).dtype.kind not in "iuf":
        raise InputError(f"{spec} returned a {type(score).__name__}; return one number")
    return float(np.asarray(score).item())


@lru_cache
def _loaded(spec: str, code: str) -> Callable[..., Any]:
    """The code is part of the cache's key, so that an edited file is read again."""
    return function_in(spec)
