"""Tables whose first rows a reader keeps, and whose other rows stay on the server.

A row travels as its record's bytes without the zeros at the end, so its last field may be long.
"""

import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pivotlink.indexer.engines.remote import Remote, RemoteDraft
from pivotlink.textio.arrays import map_array, save_arrays

# Room for the rows of every core's batch, and as much again of earlier ones.
_REMEMBERED_BYTES = 24_000_000 * (os.cpu_count() or 1)


def write_split(
    draft: RemoteDraft,
    name: str,
    records: Callable[[np.ndarray], np.ndarray],
    kept: int,
    changed: np.ndarray,
    count: int,
    page_rows: int,
) -> None:
    """Store those of the `changed` rows that come after the `kept` ones."""

    def rows(numbers: np.ndarray) -> list[bytes]:
        found = records(numbers)
        return found.view(f"S{found.itemsize}").tolist()

    np.save(draft.kept / f"{name}-record.npy", records(np.empty(0, np.int64)))
    draft.put_rows(name, changed[changed >= kept], count, page_rows, rows)


def keep_first(draft: RemoteDraft, columns: Mapping[str, np.ndarray], count: int) -> None:
    save_arrays(draft.kept, **{name: column[:count] for name, column in columns.items()})


def as_records(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    kind = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    records = np.empty(len(next(iter(columns.values()))), kind)
    for name, column in columns.items():
        records[name] = column
    return records


class _Held(NamedTuple):
    numbers: np.ndarray  # ascending
    places: np.ndarray  # of each of those in `records`, which is only ever added to
    records: np.ndarray

    def find(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of rows, and which of them are not held."""
        if not len(self.numbers):
            return numbers, np.ones(len(numbers), bool)
        found = self.numbers.searchsorted(numbers)
        return self.places.take(found, mode="clip"), self.numbers.take(
            found, mode="clip"
        ) != numbers


class SplitTable:
    """Fetches the rows that it lacks in one go, and remembers the latest."""

    def __init__(self, remote: Remote, name: str, kept: int, count: int) -> None:
        self._remote, self._name, self.kept, self.count = remote, name, kept, count
        self._record = np.load(remote.kept / f"{name}-record.npy").dtype
        none = np.empty(0, np.int64)
        self._held, self._lock = _Held(none, none, np.empty(0, self._record)), threading.Lock()
        self.on_fetch: Callable[[np.ndarray], None] = lambda records: None

    def has(self, column: str) -> bool:
        return column in (self._record.names or ())

    def column(self, name: str) -> "SplitColumn":
        return SplitColumn(self, name, self._remote.kept / f"{name}.npy")

    def expect(self, numbers: np.ndarray) -> None:
        self._find(numbers[numbers >= self.kept])

    def beyond(self, field: str, numbers: np.ndarray) -> np.ndarray:
        """Return one field of rows that are not kept."""
        records, places = self._find(numbers)
        return records[field][places]

    def remember(self, numbers: np.ndarray, records: np.ndarray) -> None:
        """Add rows, with distinct and ascending numbers, to those that are held."""
        with self._lock:
            is_new = self._held.find(numbers)[1]
            held = self._with_room(int(is_new.sum()))
            numbers, first = numbers[is_new], len(held.numbers)
            places = np.arange(first, first + len(numbers))
            held.records[first : first + len(numbers)] = records[is_new]
            at = held.numbers.searchsorted(numbers)
            both = np.insert(held.numbers, at, numbers), np.insert(held.places, at, places)
            self._held = _Held(*both, held.records)

    def _find(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return some records, and the places of these rows among them."""
        held, numbers = self._held, numbers.astype(np.int64, copy=False)
        places, is_missing = held.find(numbers)
        if not is_missing.any():
            return held.records, places
        # A copy, since other threads may at any time make the table forget.
        distinct, places = np.unique(numbers, return_inverse=True)
        known, is_missing = held.find(distinct)
        rows = self._remote.rows(self._name, distinct[is_missing])
        fetched = np.array(rows, f"S{self._record.itemsize}").view(self._record)
        self.remember(distinct[is_missing], fetched)
        self.on_fetch(fetched)
        order = np.argsort(np.argsort(is_missing, kind="stable"))
        return np.concatenate([held.records[known[~is_missing]], fetched]), order[places]

    def _with_room(self, count: int) -> _Held:
        held = self._held
        if len(held.numbers) + count <= len(held.records):
            return held
        room = _REMEMBERED_BYTES // (self._record.itemsize + 16)
        first = max(len(held.numbers) - room // 2, 0)
        stays, latest = held.places >= first, held.records[first : len(held.numbers)]
        records = np.empty(max(room, len(latest) + count), self._record)
        records[: len(latest)] = latest
        return _Held(held.numbers[stays], held.places[stays] - first, records)


class SplitColumn:
    """Reads like an array, by row numbers only."""

    def __init__(self, table: SplitTable, name: str, kept: Path) -> None:
        self._table, self._name, self._kept = table, name, map_array(kept)

    def __len__(self) -> int:
        return self._table.count

    def __getitem__(self, rows: Any) -> Any:
        return self.take(np.asarray(rows))

    def take(self, rows: np.ndarray, axis: int = 0) -> Any:
        if not (is_beyond := rows >= len(self._kept)).any():
            return self._kept.take(rows, axis)
        if not rows.ndim:
            return self.take(rows[None])[0]
        values = self._kept.take(rows, axis, mode="clip")
        values[is_beyond] = self._table.beyond(self._name, rows[is_beyond])
        return values


Column = np.ndarray | SplitColumn
