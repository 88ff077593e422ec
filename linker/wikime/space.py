"""Foreign words and English titles as vectors that can be compared, memory-mapped."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pivotlink.alignment.unit_vectors import quantise, unit
from pivotlink.indexer.catalogue.lookup import Lookup, hash_keys, write_lookup
from pivotlink.textio.arrays import map_array, write_array

_BLOCK = 50_000


class Space:
    def __init__(self, folder: Path) -> None:
        self._lookup = Lookup(folder, "words")
        self._idf = map_array(folder / "word-idf.npy")
        self._words = map_array(folder / "word-vectors.npy")
        self._titles = map_array(folder / "title-vectors.npy")

    def words(self, forms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return folded words' unit vectors and IDFs, which are zero for an unknown word."""
        rows = self._lookup.first_rows(hash_keys(forms))
        return unit(self._words[rows]) * (rows >= 0)[:, None], self._idf[rows] * (rows >= 0)

    def titles(self, numbers: np.ndarray) -> np.ndarray:
        """Return titles' unit vectors; zeros for one that English Wikipedia seldom links to."""
        return unit(self._titles[numbers])


def write_words(folder: Path, forms: Sequence[str], idf: np.ndarray) -> None:
    write_lookup(folder, "words", hash_keys(forms), np.arange(len(forms)))
    np.save(folder / "word-idf.npy", idf.astype(np.float32))


def write_vectors(
    path: Path, table: np.ndarray, rows: np.ndarray, project: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Write the projections of a table's `rows` as int8, and zeros for a row of -1."""
    shape = (len(rows), project(table[:1]).shape[1])
    blocks = np.split(rows, range(_BLOCK, len(rows), _BLOCK))
    parts = (quantise(project(table[block])) * (block >= 0)[:, None] for block in blocks)
    write_array(path, parts, shape, np.int8)
