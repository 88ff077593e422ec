"""Learning the rotation that carries one language's vectors onto English."""

import numpy as np

from pivotlink.alignment.spaces.csls import csls, hubness, row_blocks
from pivotlink.alignment.unit_vectors import unit

REFINING_WORDS = 10_000


def procrustes(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the orthogonal matrix W that brings `source @ W` closest to `target`."""
    left, _, right = np.linalg.svd(source.T.astype(np.float64) @ target)
    return (left @ right).astype(np.float32)


def half_whiten(vectors: np.ndarray) -> np.ndarray:
    """Centre unit vectors, and even out their spread until it is the square root of what it was.

    Each training method stretches directions of its own, which no rotation can undo. Whitening
    in full also lifts the noise, and translates worse.
    """
    centred = unit(vectors - vectors.mean(axis=0, dtype=np.float64).astype(np.float32))
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    scales = np.maximum(variances, variances[-1] * 1e-6 + 1e-12) ** -0.25
    return unit(centred @ ((axes * scales) @ axes.T).astype(np.float32))


def mutual_neighbours(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the (source row, target row) pairs that are each other's nearest by CSLS."""
    forward, backward = _nearest(source, target), _nearest(target, source)
    rows = np.flatnonzero(backward[forward] == np.arange(len(source)))
    return np.column_stack([rows, forward[rows]])


def refined_rotation(source: np.ndarray, target: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """Fit the seed's pairs of rows, then fit again with the frequent words that this pairs up."""
    rotation = procrustes(source[seed[:, 0]], target[seed[:, 1]])
    found = mutual_neighbours(source[:REFINING_WORDS] @ rotation, target[:REFINING_WORDS])
    pairs = np.concatenate([seed, found])
    return procrustes(source[pairs[:, 0]], target[pairs[:, 1]])


def _nearest(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A row's own hubness lowers all of its scores alike, so it cannot change the nearest."""
    hubs, blocks = hubness(others, vectors), row_blocks(len(vectors), len(others))
    return np.concatenate([csls(vectors[rows] @ others.T, 0, hubs).argmax(1) for rows in blocks])
