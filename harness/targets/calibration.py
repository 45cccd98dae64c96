"""Calibrates probabilities on validation nodes, by one temperature and a bias for each class.

With two classes that is Platt scaling. Early stopping by a ranking metric needs it most, since the
best ranking often comes while the probabilities are still flat.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

Calibration = Callable[[np.ndarray], np.ndarray]
# A slope above 0 keeps the model's ranking, even where that is no better than chance.
SMALLEST_SLOPE = 0.01


def fit_calibration(logits: np.ndarray, classes: np.ndarray, with_biases: bool) -> Calibration:
    """Return the map from logits to probabilities. Without biases, the likeliest class stays."""
    nodes, width = logits.shape

    def relative(rows: np.ndarray) -> np.ndarray:
        return rows - rows.mean(axis=1, keepdims=True)

    centre = relative(logits).mean(axis=0) if with_biases else 0.0
    spread = np.abs(relative(logits) - centre).mean() or 1.0
    evidence = (relative(logits) - centre) / spread
    # One imagined node is shared among the classes, so that a few nodes never give a certainty.
    wanted = np.full((nodes, width), 1 / (width * (nodes + 1)))
    wanted[np.arange(nodes), classes] += nodes / (nodes + 1)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(weights[0] * evidence + weights[1:], axis=1)
        errors = np.exp(logs) - wanted
        return -(wanted * logs).sum(), np.append((errors * evidence).sum(), errors.sum(axis=0))

    start = np.append(1, with_biases * np.log(wanted.mean(axis=0)))
    bounds = [(SMALLEST_SLOPE, None), *[(None, None) if with_biases else (0, 0)] * width]
    slope, *biases = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return lambda rows: softmax(slope * (relative(rows) - centre) / spread + biases, axis=1)
