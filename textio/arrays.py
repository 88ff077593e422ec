"""Arrays on disk, and runs of values laid end to end."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike


def map_array(path: Path) -> np.ndarray:
    """Memory-map a .npy file as a plain array, which is quicker to index than `np.memmap`."""
    return np.load(path, mmap_mode="r").view(np.ndarray)


def save_arrays(folder: Path, **arrays: np.ndarray) -> None:
    for name, array in arrays.items():
        write_array(folder / f"{name}.npy", [array], array.shape, array.dtype)


def append_arrays(base: Path, folder: Path, **rows: np.ndarray) -> None:
    """Write each of the arrays in `base` to `folder`, with more rows."""
    for name, more in rows.items():
        old = map_array(base / f"{name}.npy")
        write_array(folder / f"{name}.npy", [old, more], (len(old) + len(more),), old.dtype)


def write_array(
    path: Path, parts: Iterable[np.ndarray], shape: tuple[int, ...], dtype: DTypeLike
) -> None:
    """Write a .npy file of `shape` a part at a time."""
    with path.open("wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            file.write(np.ascontiguousarray(part, dtype).data)


def places_in_runs(lengths: np.ndarray) -> np.ndarray:
    """Return 0, 1, 0, 1, 2 for runs of lengths 2 and 3."""
    lengths = lengths.astype(np.int64)
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
