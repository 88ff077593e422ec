"""Arrays on disk, and runs of values laid end to end."""

from pathlib import Path

import numpy as np


def map_array(path: Path) -> np.ndarray:
    """Memory-map a .npy file as a plain array, which is quicker to index than `np.memmap`."""
    return np.load(path, mmap_mode="r").view(np.ndarray)


def places_in_runs(lengths: np.ndarray) -> np.ndarray:
    """Return 0, 1, 0, 1, 2 for runs of lengths 2 and 3."""
    lengths = lengths.astype(np.int64)
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
