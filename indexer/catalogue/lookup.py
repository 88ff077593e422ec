"""Exact look-up of rows by a string, from memory-mapped arrays.

An update leaves those arrays alone. It lists anew all the rows of each key that it touches, in a
second, small pair, where every key's rows end with a marker, so that a key can have none.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from pivotlink.textio.arrays import map_array, places_in_runs

_END = np.iinfo(np.uint32).max


class Keyed(NamedTuple):
    keys: np.ndarray
    rows: np.ndarray


def hash_keys(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def write_lookup(folder: Path, name: str, keys: np.ndarray, rows: np.ndarray) -> None:
    """Save `rows` under `keys`. Rows that share a key keep their order."""
    order = np.argsort(keys, kind="stable")
    np.save(folder / f"{name}-keys.npy", keys[order])
    np.save(folder / f"{name}-rows.npy", rows[order].astype(np.uint32))


class Lookup:
    def __init__(self, folder: Path, name: str, base: Path | None = None) -> None:
        """`base` has the first pair of arrays, if `folder` is an update that is being written."""
        self._name = name
        self._keys = map_array((base or folder) / f"{name}-keys.npy")
        self._rows = map_array((base or folder) / f"{name}-rows.npy")
        amended = (folder / f"{name}-amended-keys.npy").exists()
        self._amendments = Lookup(folder, f"{name}-amended") if amended else None

    def rows(self, key: np.uint64) -> np.ndarray:
        """Return every row that has the key."""
        if self._amendments is not None and len(rows := self._amendments.rows(key)):
            return rows[:-1]
        return self._rows[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")]

    def first_rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the first row for each key, or -1."""
        rows = np.full(len(keys), -1)
        if len(self._keys):
            places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
            np.copyto(rows, self._rows[places], where=self._keys[places] == keys)
        if self._amendments is not None:
            amended = self._amendments.first_rows(keys)
            np.copyto(rows, np.where(amended == _END, -1, amended), where=amended >= 0)
        return rows

    def amend(
        self,
        folder: Path,
        added: Keyed,
        dropped: Keyed | None = None,
        standing: Callable[[np.ndarray], np.ndarray] = np.zeros_like,
    ) -> None:
        """Write the amendments so far, and these. A key's rows go by `standing`, highest first."""
        dropped = dropped or Keyed(added.keys[:0], added.rows[:0])
        touched = np.union1d(added.keys, dropped.keys)
        parts = [added]
        if self._amendments is not None:
            earlier = Keyed(self._amendments._keys, self._amendments._rows)
            parts.append(Keyed(*(column[earlier.rows != _END] for column in earlier)))
            fresh, touched = np.setdiff1d(touched, earlier.keys), np.union1d(touched, earlier.keys)
        else:
            fresh = touched
        starts = self._keys.searchsorted(fresh)
        lengths = self._keys.searchsorted(fresh, "right") - starts
        places = np.repeat(starts, lengths) + places_in_runs(lengths)
        parts.append(Keyed(self._keys[places], self._rows[places]))
        keys, rows = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((rows, -standing(rows).astype(np.int64)))
        order = order[~np.isin(rows[order], dropped.rows)]
        write_lookup(
            folder,
            f"{self._name}-amended",
            np.concatenate([keys[order], touched]),
            np.concatenate([rows[order], np.full(len(touched), _END)]),
        )
