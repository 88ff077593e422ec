"""A look-up whose keys are on the server, dealt out into buckets by their remainders."""

import threading

import numpy as np
from cachetools import LRUCache

from pivotlink.indexer.catalogue.lookup import Keyed, SortedKeys
from pivotlink.indexer.engines.remote import Remote, RemoteDraft

_ENTRY = np.dtype([("key", "<u8"), ("row", "<u4")])
_ENTRIES_PER_BUCKET = 48
REMEMBERED_KEYS = 30_000
_ROWS_AS_LARGE_AS_A_KEY = 50
_REMEMBERED_ROWS = 2 * REMEMBERED_KEYS * _ROWS_AS_LARGE_AS_A_KEY


def write_buckets(draft: RemoteDraft, name: str, keyed: Keyed) -> int:
    """Return the number of buckets. It is odd, since not every key is a hash."""
    count = len(keyed.keys) // _ENTRIES_PER_BUCKET | 1
    buckets = (keyed.keys % np.uint64(count)).astype(np.int64)
    order = np.argsort(buckets, kind="stable")
    entries = np.empty(len(order), _ENTRY)
    entries["key"], entries["row"] = keyed.keys[order], keyed.rows[order]
    bounds = np.append(0, np.cumsum(np.bincount(buckets, minlength=count)))

    def rows(numbers: np.ndarray) -> list[bytes]:
        return [entries[bounds[number] : bounds[number + 1]].tobytes() for number in numbers]

    draft.put_rows(f"{name} keys", np.arange(count), count, 1, rows)
    return count


class ServerKeys:
    def __init__(self, remote: Remote, name: str, buckets: int) -> None:
        self._remote, self._name, self._buckets = remote, f"{name} keys", np.uint64(buckets)
        self._recent: LRUCache[int, np.ndarray] = LRUCache(_REMEMBERED_ROWS, _weight)
        self._lock = threading.Lock()

    def rows(self, key: np.uint64) -> np.ndarray:
        return self.each(np.array([key]))[0]

    def first_rows(self, keys: np.ndarray) -> np.ndarray:
        return np.array([own[0] if len(own) else -1 for own in self.each(keys)], np.int64)

    def each(self, keys: np.ndarray) -> list[np.ndarray]:
        asked = keys.tolist()
        with self._lock:
            found = {key: self._recent[key] for key in asked if key in self._recent}
        if new := list(set(asked).difference(found)):
            wanted = np.array(new, np.uint64)
            fetched = self._remote.rows(self._name, np.unique(wanted % self._buckets))
            entries = np.frombuffer(b"".join(fetched), _ENTRY)
            entries = entries[np.isin(entries["key"], wanted)]
            order = np.argsort(entries["key"], kind="stable")
            fresh = SortedKeys(entries["key"][order], entries["row"][order])
            found |= dict(zip(new, map(np.copy, fresh.each(wanted)), strict=True))
            with self._lock:
                small = (key for key in new if _weight(found[key]) <= _REMEMBERED_ROWS)
                self._recent.update({key: found[key] for key in small})
        return [found[key] for key in asked]


def _weight(rows: np.ndarray) -> int:
    return _ROWS_AS_LARGE_AS_A_KEY + len(rows)
