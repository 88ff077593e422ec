"""Cross-domain similarity local scaling: a cosine that discounts words close to everything."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

NEIGHBOURHOOD = 10

_BLOCK_CELLS = 1 << 23  # 32 MB of scores at a time, whatever the size of the tables
_GROUPS = 256


class WordSpace(Protocol):
    """Finds English words for the words of another language."""

    def neighbours(self, words: Sequence[str], count: int) -> list[list[tuple[str, float]]]:
        """Return each word's English words and CSLS scores, best first; none if it is unknown."""
        ...


def csls(cosines: np.ndarray, source_hubness: ArrayLike, target_hubness: np.ndarray) -> np.ndarray:
    """Return equation 4 of Liu et al. The arguments broadcast as they are.

    For a matrix of sources by targets, pass `source_hubness[:, None]`.
    """
    return np.subtract(2 * cosines, source_hubness) - target_hubness


def hubness(vectors: np.ndarray, others: np.ndarray, k: int = NEIGHBOURHOOD) -> np.ndarray:
    """Return each unit row's mean cosine to its `k` nearest rows of `others` (0 with none)."""
    means = np.zeros(len(vectors), np.float32)
    if len(others):
        others = np.asarray(others, np.float32)
        for rows in row_blocks(len(vectors), len(others)):
            cosines = np.asarray(vectors[rows], np.float32) @ others.T
            means[rows] = best_columns(cosines, k)[1].mean(axis=1)
    return means


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Split the rows of a score matrix into blocks that are small, yet keep BLAS busy."""
    step = max(128, _BLOCK_CELLS // max(columns, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


def best_columns(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of each row's `count` highest scores, best first.

    Of equal scores the earlier column wins. `count` is capped by the number of columns.
    """
    height, width = scores.shape
    count = min(count, width)
    if count < 1 or not height:
        return np.empty((height, 0), np.intp), scores[:, :0]
    # The count-th highest of some groups' maxima is a floor under the count-th highest score.
    # Sorting only what reaches it is several times faster than partitioning every row.
    groups = min(width, max(_GROUPS, 4 * count))
    maxima = scores[:, : width - width % groups].reshape(height, -1, groups).max(axis=1)
    floor = np.partition(maxima, -count, axis=1)[:, -count]
    rows, columns = np.divmod(np.flatnonzero(scores >= floor[:, None]), width)
    values = scores[rows, columns]
    order = np.lexsort((-values, rows))
    best = order[np.searchsorted(rows, np.arange(height))[:, None] + np.arange(count)]
    return columns[best], values[best]
