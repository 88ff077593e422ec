"""Canonical correlation analysis: two tables of vectors projected into one space."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pivotlink.alignment.unit_vectors import unit
from pivotlink.textio.errors import PivotlinkError

_BLOCK = 20_000
# A direction with less of the variance than this is rounding noise, which whitening would blow up.
_LEAST_VARIANCE = 1e-7


class Projection(NamedTuple):
    mean: np.ndarray
    matrix: np.ndarray

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Return unit vectors in the shared space."""
        return unit((unit(vectors) - self.mean) @ self.matrix)


class Canonical(NamedTuple):
    source: Projection
    english: Projection
    correlations: np.ndarray


def check_enough_pairs(pairs: int, dimensions: int, which: str) -> None:
    """With fewer pairs, even two tables of noise have directions that correlate perfectly."""
    if pairs <= 2 * dimensions:
        lower = f", or lower --dimensions to {(pairs - 1) // 2}" if pairs > 4 else ""
        raise PivotlinkError(
            f"CCA in {dimensions} dimensions needs more than {2 * dimensions:,} pairs, but there "
            f"are {pairs:,} {which}. Give more{lower}"
        )


def fit_cca(source: np.ndarray, english: np.ndarray, pairs: np.ndarray, ratio: float) -> Canonical:
    """Fit on `pairs` of rows, and keep the best-correlated `ratio` of the dimensions.

    The tables are read in blocks, so they may be memory-mapped.
    """
    width = source.shape[1]
    check_enough_pairs(len(pairs), max(width, english.shape[1]), "with both vectors")

    def blocks() -> Iterator[np.ndarray]:
        for start in range(0, len(pairs), _BLOCK):
            left, right = pairs[start : start + _BLOCK].T
            yield np.hstack([unit(source[left]), unit(english[right])], dtype=np.float64)

    mean = np.sum([block.sum(axis=0) for block in blocks()], axis=0) / len(pairs)
    covariance = np.zeros((len(mean), len(mean)))
    for block in blocks():
        block -= mean
        covariance += block.T @ block / (len(pairs) - 1)
    left, right = _whitening(covariance[:width, :width]), _whitening(covariance[width:, width:])
    u, correlations, vt = np.linalg.svd(left.T @ covariance[:width, width:] @ right)
    kept = min(len(correlations), max(1, round(ratio * min(width, english.shape[1]))))
    return Canonical(
        Projection(mean[:width].astype(np.float32), (left @ u[:, :kept]).astype(np.float32)),
        Projection(mean[width:].astype(np.float32), (right @ vt[:kept].T).astype(np.float32)),
        correlations[:kept],
    )


def _whitening(covariance: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(covariance)
    real = variances > _LEAST_VARIANCE * variances.max()
    return directions[:, real] / np.sqrt(variances[real])
