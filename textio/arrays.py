"""Arrays on disk, and runs of values laid end to end."""

import mmap
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike


def map_array(path: Path) -> np.ndarray:
    """Memory-map a .npy file as a plain array, which is quicker to index than `np.memmap`."""
    return np.load(path, mmap_mode="r").view(np.ndarray)


class SparseRows:
    """A large .npy table of which few rows are needed.

    It is mapped anew for each look-up, or all its pages would end up in this process's memory.
    """

    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self._layout = table.dtype, table.offset, table.shape
        self._file = path.open("rb")
        weakref.finalize(self, self._file.close)

    def take(self, rows: np.ndarray) -> np.ndarray:
        dtype, offset, shape = self._layout
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            return np.ndarray(shape, dtype, mapped, offset)[rows]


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


def among(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """Return `np.isin` for sorted options, without its overhead, which dwarfs small jobs."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    return ascending.take(ascending.searchsorted(values), mode="clip") == values


def places_in_runs(lengths: np.ndarray) -> np.ndarray:
    """Return 0, 1, 0, 1, 2 for runs of lengths 2 and 3."""
    lengths = lengths.astype(np.int64)
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
