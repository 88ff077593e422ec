"""Encoded catalogue text, kept by model, so that other indexes and resumed builds reuse it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import xxhash

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.unit_vectors import quantise
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import progress

_BATCH = 4096


def encode_cached(
    encoder: Encoder, texts: Iterable[str], count: int, step: str
) -> Iterator[np.ndarray]:
    """Yield the texts' int8 vectors in batches, encoding and saving those not seen before."""
    path = cache_folder("vectors") / f"{encoder.fingerprint}.v1.sqlite"
    with _opened(path) as cache, progress(step, count, "texts") as bar:
        remaining = iter(texts)
        while batch := list(islice(remaining, _BATCH)):
            yield _look_up_or_encode(cache, encoder, batch)
            bar.update(len(batch))


def forget(texts: Sequence[str]) -> None:
    """Erase these texts' vectors, whichever model made them."""
    for path in cache_folder("vectors").glob("*.sqlite"):
        with _opened(path) as cache:
            with cache:
                cache.executemany("DELETE FROM vectors WHERE key = ?", zip(map(_key, texts)))
            cache.execute("VACUUM")  # deleted rows stay in the file until then


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=600)) as cache:
            cache.execute("PRAGMA page_size = 16384")
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
            yield cache
    except sqlite3.Error as error:
        raise PivotlinkError(f"{path}: {error}. This is only a cache; you can delete it") from None


def _key(text: str) -> bytes:
    """A hash, so that the cache holds no copy of a private catalogue's text."""
    return xxhash.xxh3_128_digest(text.encode())


def _look_up_or_encode(
    cache: sqlite3.Connection, encoder: Encoder, texts: Sequence[str]
) -> np.ndarray:
    keys = list(map(_key, texts))
    slots = ",".join("?" * len(keys))
    found = dict(cache.execute(f"SELECT key, vector FROM vectors WHERE key IN ({slots})", keys))
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
    if missing:
        vectors = quantise(encoder.encode(list(missing.values())))
        fresh = {key: vector.tobytes() for key, vector in zip(missing, vectors, strict=True)}
        with cache:
            cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", fresh.items())
        found |= fresh
    return np.frombuffer(b"".join(found[key] for key in keys), np.int8).reshape(len(keys), -1)
