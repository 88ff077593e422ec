"""Unit vectors and their compact int8 form."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return float32 rows of length 1. A row of zeros stays zero."""
    rows = vectors.astype(np.float32)
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
    return rows


def quantise(vectors: np.ndarray) -> np.ndarray:
    """Return int8 rows that point the same way; `unit` turns them back."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True, initial=0), 1e-12)
    return np.round(vectors * (127 / largest)).astype(np.int8)


def cosines(rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return [rows, queries] cosines, for rows in any scale and unit queries."""
    rows = rows.astype(np.float32, copy=False)
    lengths = np.sqrt(np.vecdot(rows, rows))
    return (rows @ queries.T) / np.maximum(lengths, 1e-12)[:, None]
