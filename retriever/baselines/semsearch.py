"""SemSearch: the names whose averaged word vectors are nearest to the mention's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash

from pivotlink.alignment.neighbours import Neighbours, RowVectors, write_neighbours
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines.query import Hits
from pivotlink.retriever.baselines.cache import prepared
from pivotlink.retriever.baselines.name_sums import (
    WORD_VECTORS_FILE,
    NameSums,
    mention_sums,
    rank_names,
    write_name_sums,
)
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.paper import names_to_fetch, written_words
from pivotlink.retriever.results import NOTHING, Ranking, Request
from pivotlink.textio.arrays import map_array
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import fold

_AXES_FILE = "axes.npy"
_REDUCED_FILE = "reduced_words.npy"
_NEIGHBOURS_FILE = "names.faiss"
_AXES = 127
_PROBES = 512
# How many more names the approximate search gives, for their true cosines to choose from.
_SPARE = 15_000
# With no more names than this to choose from, the search is exact.
MOST_SCANNED = 100_000


class EncoderWords:
    """The index's encoder, with the catalogue's words that were encoded when it was built."""

    def __init__(self, index: Index) -> None:
        self._vectors = index.vectors
        self.fingerprint = index.vectors.encoder.fingerprint

    def english(self, catalogue: CatalogueFiles) -> tuple[np.ndarray, np.ndarray]:
        """Return some of the catalogue's words, by number, and their unit vectors."""
        vectors = unit(self._vectors.word_meanings)
        return np.arange(len(vectors)), vectors

    def source(self, words: list[str]) -> np.ndarray:
        return self._vectors.encoder.encode([word.capitalize() for word in words])


class SpaceWords:
    """An aligned space. Only its English half goes into the cache."""

    def __init__(self, space: AlignedSpace) -> None:
        self._space = space
        digest = xxhash.xxh3_64("\n".join(space.english.words).encode())
        digest.update(np.ascontiguousarray(space.english.vectors).data)
        self.fingerprint = digest.hexdigest()

    def english(self, catalogue: CatalogueFiles) -> tuple[np.ndarray, np.ndarray]:
        numbers = catalogue.find_words([fold(word) for word in self._space.english.words])
        words, commonest_spellings = np.unique(numbers, return_index=True)
        return words[words >= 0], self._space.english.vectors[commonest_spellings[words >= 0]]

    def source(self, words: list[str]) -> np.ndarray:
        table = self._space.source
        vectors = np.zeros((len(words), table.dimensions), np.float32)
        for vector, word in zip(vectors, words, strict=True):
            if (row := table.row(word)) is not None:
                vector[:] = table.vectors[row]
        return vectors


class SemSearch:
    def __init__(self, index: Index, space: AlignedSpace | None) -> None:
        self._catalogue = index.whole_catalogue()
        self._words = EncoderWords(index) if space is None else SpaceWords(space)
        with prepared(index, "semsearch", self._words.fingerprint, self._write) as folder:
            self.sums = NameSums(folder, self._catalogue)
            self._axes = map_array(folder / _AXES_FILE)
            self._approximate = Neighbours(
                folder / _NEIGHBOURS_FILE,
                _reduced(folder, self.sums),
                len(self.sums.names),
                _PROBES,
            )

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        queries = self.embed([request.mention for request in requests])
        known = np.flatnonzero(queries.any(axis=1))
        found = self._nearest(queries[known], names_to_fetch(top), self.sums.of_types(types))
        rankings = [NOTHING] * len(requests)
        for row, names in zip(known, found, strict=True):
            hits = Hits(names, self.sums.cosines(queries[row], names))
            rankings[row] = rank_names(self._catalogue, hits, top)
        return rankings

    def embed(self, mentions: Sequence[str]) -> np.ndarray:
        return mention_sums([written_words(mention) for mention in mentions], self._words.source)

    def _nearest(self, queries: np.ndarray, count: int, among: np.ndarray) -> list[np.ndarray]:
        if len(among) <= MOST_SCANNED or not len(queries):
            return self.sums.nearest(queries, count, among)
        reduced = unit(np.pad(queries @ self._axes, ((0, 0), (0, 1))))
        near = self._approximate.search(reduced, count + _SPARE)
        found = [self.sums.names[rows] for rows in near]
        if len(among) < len(self.sums.names):
            allowed = np.zeros(len(self._catalogue.name_entities), bool)
            allowed[among] = True
            found = [names[allowed[names]] for names in found]
        short = [row for row, names in enumerate(found) if len(names) < count]
        for row, names in zip(short, self.sums.nearest(queries[short], count, among), strict=True):
            found[row] = names
        return found

    def _write(self, folder: Path) -> None:
        words, vectors = self._words.english(self._catalogue)
        word_rows = np.full(len(self._catalogue.words), -1)
        word_rows[words] = np.arange(len(words))
        if not len(words):
            raise PivotlinkError("no word of this catalogue is among the English words of --space")
        np.save(folder / WORD_VECTORS_FILE, vectors)
        write_name_sums(folder, self._catalogue, word_rows)
        axes = _principal_axes(vectors)
        np.save(folder / _AXES_FILE, axes)
        np.save(folder / _REDUCED_FILE, vectors @ axes)
        sums = NameSums(folder, self._catalogue)
        write_neighbours(
            folder / _NEIGHBOURS_FILE, _reduced(folder, sums), len(sums.names), "Indexing names"
        )


def _principal_axes(vectors: np.ndarray) -> np.ndarray:
    """Return an odd number of columns, since the index codes coordinates in pairs."""
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, :_AXES]
    return np.pad(axes, ((0, 0), (0, 1 - axes.shape[1] % 2)))


def _reduced(folder: Path, sums: NameSums) -> RowVectors:
    """Give names on the principal axes, with what these lose of their length on one more."""
    words = map_array(folder / _REDUCED_FILE)

    def vectors(rows: np.ndarray) -> np.ndarray:
        kept = sums.project(sums.names[rows], words)
        return np.column_stack([kept, np.sqrt((1 - np.vecdot(kept, kept)).clip(0))])

    return vectors
