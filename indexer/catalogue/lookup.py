"""Exact look-up of rows by a string, from memory-mapped arrays.

An update leaves those arrays alone. It lists anew all the rows of each key that it touches, in a
second, small pair, where every key's rows end with a marker, so that a key can have none.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from xxhash import xxh3_64_intdigest

from pivotlink.textio.arrays import map_array, places_in_runs

# Thousands may share initials or consonants. No more are read, and a server has no more.
MOST_ALIKE = 200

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


class Keys(Protocol):
    def rows(self, key: np.uint64) -> np.ndarray:
        """Return every row that has the key."""

    def first_rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the first row for each key, or -1."""

    def each(self, keys: np.ndarray) -> list[np.ndarray]:
        """Return the rows of each key."""


class SortedKeys:
    def __init__(self, keys: np.ndarray, rows: np.ndarray) -> None:
        self.keyed = Keyed(keys, rows)

    def rows(self, key: np.uint64) -> np.ndarray:
        keys, rows = self.keyed
        return rows[keys.searchsorted(key) : keys.searchsorted(key, "right")]

    def first_rows(self, keys: np.ndarray) -> np.ndarray:
        (held, rows), found = self.keyed, np.full(len(keys), -1)
        if len(held):
            places = np.minimum(held.searchsorted(keys), len(held) - 1)
            np.copyto(found, rows[places], where=held[places] == keys)
        return found

    def each(self, keys: np.ndarray) -> list[np.ndarray]:
        held, rows = self.keyed
        bounds = held.searchsorted(keys).tolist(), held.searchsorted(keys, "right").tolist()
        return [rows[start:end] for start, end in zip(*bounds, strict=True)]


def read_keys(folder: Path, name: str) -> SortedKeys:
    return SortedKeys(*(map_array(folder / f"{name}-{part}.npy") for part in Keyed._fields))


def amendment_files(name: str) -> list[str]:
    return [f"{name}-amended-{part}.npy" for part in Keyed._fields]


class Amended:
    """Keys as a build wrote them, with any amendments that are in `folder`."""

    def __init__(self, built: Keys, folder: Path, name: str) -> None:
        self._built = built
        is_amended = (folder / amendment_files(name)[0]).exists()
        self._amendments = read_keys(folder, f"{name}-amended") if is_amended else None

    def rows(self, key: np.uint64) -> np.ndarray:
        if self._amendments is not None and len(rows := self._amendments.rows(key)):
            return rows[:-1]
        return self._built.rows(key)

    def first_rows(self, keys: np.ndarray) -> np.ndarray:
        rows = self._built.first_rows(keys)
        if self._amendments is not None:
            amended = self._amendments.first_rows(keys)
            np.copyto(rows, np.where(amended == _END, -1, amended), where=amended >= 0)
        return rows

    def each(self, keys: np.ndarray) -> list[np.ndarray]:
        built = self._built.each(keys)
        if self._amendments is None:
            return built
        pairs = zip(self._amendments.each(keys), built, strict=True)
        return [amended[:-1] if len(amended) else rows for amended, rows in pairs]


class Lookup(Amended):
    def __init__(self, folder: Path, name: str, base: Path | None = None) -> None:
        """`base` has the first pair of arrays, if `folder` is an update that is being written."""
        super().__init__(built := read_keys(base or folder, name), folder, name)
        self._name, (self._keys, self._rows) = name, built.keyed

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
            earlier = self._amendments.keyed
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
