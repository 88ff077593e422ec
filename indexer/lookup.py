"""Exact look-up of rows by a string, from two memory-mapped arrays."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from pivotlink.textio.arrays import map_array


def hash_keys(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def write_lookup(folder: Path, name: str, keys: np.ndarray, rows: np.ndarray) -> None:
    """Save `rows` under `keys`. Rows that share a key keep their order."""
    order = np.argsort(keys, kind="stable")
    np.save(folder / f"{name}-keys.npy", keys[order])
    np.save(folder / f"{name}-rows.npy", rows[order].astype(np.uint32))


class Lookup:
    def __init__(self, folder: Path, name: str) -> None:
        self._keys = map_array(folder / f"{name}-keys.npy")
        self._rows = map_array(folder / f"{name}-rows.npy")

    def rows(self, key: np.uint64) -> np.ndarray:
        """Return every row that has the key."""
        return self._rows[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")]

    def first_rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the first row for each key, or -1."""
        if not len(self._keys):
            return np.full(len(keys), -1)
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._rows[places].astype(np.int64), -1)
