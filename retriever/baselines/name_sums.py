"""A catalogue's names as sums of word vectors, searched by cosine without storing the sums."""

from collections.abc import Callable, Sequence
from pathlib import Path

import faiss
import numpy as np
from scipy.sparse import csr_array

from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.catalogue.catalogue import REMOVED_KIND
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines.query import Hits
from pivotlink.retriever.results import Ranking, best_of_each_entity
from pivotlink.textio.arrays import map_array
from pivotlink.textio.progress import batches_with_progress

WORD_VECTORS_FILE = "word_vectors.npy"

_WORD_ROWS_FILE = "word_rows.npy"
_LENGTHS_FILE = "name_lengths.npy"
# Sized so that a block's scores stay in the processor's cache.
_NAMES_AT_ONCE = 8192
_QUERIES_AT_ONCE = 32


def mention_sums(
    mentions: Sequence[Sequence[str]], embed: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Return the unit sum of each mention's word vectors; zeros if it has no words."""
    rows = {word: row for row, word in enumerate(dict.fromkeys(w for m in mentions for w in m))}
    vectors = embed(list(rows))
    sums = np.zeros((len(mentions), vectors.shape[1]), np.float32)
    for total, words in zip(sums, mentions, strict=True):
        total += vectors[[rows[word] for word in words]].sum(axis=0)
    return unit(sums)


def write_name_sums(folder: Path, catalogue: CatalogueFiles, word_rows: np.ndarray) -> None:
    """Complete a folder that has its word vectors. `word_rows` has each word's row, or -1.

    A word with no vector counts as a unit vector at right angles to all others. Were it left
    out, thousands of obscure rivers would each be as near to "river" as `River` is.
    """
    np.save(folder / _WORD_ROWS_FILE, word_rows.astype(np.int32))
    bags, vectors = _bags(folder, catalogue)
    lengths = np.empty(bags.shape[0], np.float32)
    every_name = np.arange(len(lengths))
    for names in batches_with_progress(every_name, _NAMES_AT_ONCE, "Measuring names", "names"):
        own = bags[names]
        sums, known = own @ vectors, own.sum(axis=1)
        squares = np.vecdot(sums, sums)
        lengths[names] = np.sqrt(squares + np.diff(own.indptr) - known) * (squares > 0)
    np.save(folder / _LENGTHS_FILE, lengths)


class NameSums:
    """`names` are those that have a vector: at least one of their words has."""

    def __init__(self, folder: Path, catalogue: CatalogueFiles) -> None:
        self._catalogue = catalogue
        self._bags, self.word_vectors = _bags(folder, catalogue)
        self._lengths = map_array(folder / _LENGTHS_FILE)
        present = catalogue.kinds[catalogue.name_entities] != REMOVED_KIND
        self.names = np.flatnonzero((self._lengths > 0) & present)

    def of_types(self, types: Sequence[str]) -> np.ndarray:
        """Return the names of entities with any of the types, or all if none is given."""
        if not types:
            return self.names
        allowed = self._catalogue.of_types(types)[1]
        return self.names[allowed[self._catalogue.name_entities[self.names]]]

    def project(self, names: np.ndarray, word_values: np.ndarray) -> np.ndarray:
        """Apply a linear map to names' unit vectors, given its values for the word vectors."""
        bags = self._bags[names]
        bags.data /= np.repeat(self._lengths[names], np.diff(bags.indptr))
        return bags @ word_values

    def cosines(self, query: np.ndarray, names: np.ndarray) -> np.ndarray:
        bags = self._bags[names]
        words, places = np.unique(bags.indices, return_inverse=True)
        close = np.vecdot(self.word_vectors[words], query)[places] * bags.data
        return np.add.reduceat(close, bags.indptr[:-1]) / self._lengths[names]

    def nearest(self, queries: np.ndarray, count: int, among: np.ndarray) -> list[np.ndarray]:
        """Return exactly the `count` names nearest to each unit query."""
        if count >= len(among):
            return [among] * len(queries)
        found: list[np.ndarray] = []
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            word_cosines = self.word_vectors @ queries[start : start + _QUERIES_AT_ONCE].T
            rows = np.arange(word_cosines.shape[1])
            best = faiss.ResultHeap(len(rows), count, keep_max=True)
            for names in np.split(among, range(_NAMES_AT_ONCE, len(among), _NAMES_AT_ONCE)):
                # Negated, so that of tied names the heap drops the less known.
                best.add_result_subset(rows, self.project(names, word_cosines).T.copy(), -names)
            best.finalize()
            found.extend(-best.I)
        return found


def rounded(cosines: np.ndarray) -> np.ndarray:
    """Drop the digits in which the same sum, taken in another order, would differ."""
    return cosines.astype(np.float64).round(5)


def rank_names(catalogue: CatalogueFiles, hits: Hits, top: int) -> Ranking:
    """Order names by cosine, each entity once. Ties go to the better known."""
    entities = catalogue.name_entities[hits.names]
    scores = rounded(hits.scores)
    best = best_of_each_entity(entities, hits.names, scores)[:top]
    return Ranking(entities[best], hits.names[best], scores[best])


def _bags(folder: Path, catalogue: CatalogueFiles) -> tuple[csr_array, np.ndarray]:
    """Return the names-by-rows matrix, and the word vectors that it sums."""
    vectors = map_array(folder / WORD_VECTORS_FILE)
    rows = map_array(folder / _WORD_ROWS_FILE)[catalogue.name_words]
    parts = ((rows >= 0).astype(np.float32), rows.clip(0), catalogue.name_starts.astype(np.int32))
    return csr_array(parts, (len(catalogue.name_entities), len(vectors))), vectors
