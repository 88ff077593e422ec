"""The linear ranking SVM with squared hinge loss, whose objective Lee and Lin (2014) solve."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize


def fit_ranking_svm(lists: Iterable[tuple[np.ndarray, int]], cost: float = 1) -> np.ndarray:
    """Return weights that put the right row of each table of features above its other rows."""
    gaps = np.concatenate([rows[right] - np.delete(rows, right, axis=0) for rows, right in lists])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        short = np.maximum(1 - gaps @ weights, 0)
        return weights @ weights / 2 + cost * short @ short, weights - 2 * cost * short @ gaps

    return minimize(loss, np.zeros(gaps.shape[1]), jac=True, method="L-BFGS-B").x
