"""A catalogue's vectors, open for searching."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.neighbours import Neighbours
from pivotlink.alignment.spaces.csls import NEIGHBOURHOOD, csls
from pivotlink.alignment.spelling.model import SpellingModel
from pivotlink.alignment.spelling.sounds import sounds
from pivotlink.alignment.unit_vectors import cosines
from pivotlink.indexer.catalogue.arrow_tables import map_table
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.split import Column
from pivotlink.retriever.index.defaults import ALL
from pivotlink.textio.arrays import map_array

SPELLING_FILE = "spelling.onnx"
SOUNDS_FILE = "word_sounds.arrow"


class Near(NamedTuple):
    """A vector, and the catalogue words nearest to it with their scores, best first."""

    vector: np.ndarray
    words: np.ndarray
    scores: np.ndarray
    best: float  # the first word's cosine


class Vectors(NamedTuple):
    """Rows of floats in the three spaces. A meaning that was not encoded is zero."""

    meaning: np.ndarray
    terms: np.ndarray
    spelling: np.ndarray


class Reach(NamedTuple):
    """How many of the first rows each of these indexes has."""

    word_spellings: int = ALL
    name_spellings: int = ALL
    name_terms: int = ALL


def head_words(catalogue: Catalogue, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the names' words without their qualifiers, end to end, and the bounds between them."""
    lengths = catalogue.before_bracket[names].astype(np.int64)
    return catalogue.words_of(names, lengths), np.concatenate([[0], np.cumsum(lengths)])


class WordSums:
    """Words' vectors, stored as bytes and a scale. A name's is their sum, without its qualifier."""

    def __init__(self, catalogue: Catalogue, words: Column, scales: Column) -> None:
        self._catalogue, self.words, self._scales = catalogue, words, scales

    def of_words(self, words: np.ndarray) -> np.ndarray:
        return self.words.take(words, axis=0) * self._scales[words][:, None]

    def of_names(self, names: np.ndarray) -> np.ndarray:
        words, bounds = head_words(self._catalogue, names)
        sums = csr_array(
            (self._scales[words], np.arange(len(words)), bounds), (len(names), len(words))
        )
        return sums @ self.words.take(words, axis=0).astype(np.float32)


class CatalogueVectors:
    """Also a `WordSpace`: the encoder over the catalogue's own words."""

    def __init__(
        self, folder: Path, terms: Path, catalogue: Catalogue, encoder: Encoder, reach: Reach
    ) -> None:
        """The term model's vectors are in `terms`, which for an older index is not its `folder`."""

        def array(name: str) -> np.ndarray:
            return map_array(folder / f"{name}.npy")

        def column(name: str, place: Path = folder) -> Column:
            return catalogue.column(name) if place == folder else map_array(place / f"{name}.npy")

        self._catalogue = catalogue
        self.encoder = encoder
        self.spelling = SpellingModel(folder / SPELLING_FILE)
        self.word_meanings = array("word_meanings")
        self.word_hubness = array("word_hubness")
        self._sounds = map_table(folder / SOUNDS_FILE).to_batches()[0]
        self.words_by_consonants = catalogue.lookup("consonants")
        self.encoded_names = array("encoded_names")
        self.meaning_rows = column("meaning_rows")  # each name's or its label's, or -1
        self.name_meanings = array("name_meanings")
        self.spellings = WordSums(catalogue, column("word_spellings"), column("word_scales"))
        self.terms = WordSums(catalogue, column("word_terms", terms), column("term_scales", terms))
        meanings, spellings = self.word_meanings, self.spellings.words
        self.words_by_meaning = Neighbours(
            folder / "word_meanings.faiss", meanings.__getitem__, len(meanings), 96
        )
        self.words_by_spelling = Neighbours(
            folder / "word_spellings.faiss",
            spellings.__getitem__,
            min(len(spellings), reach.word_spellings),
            48,
        )
        self.names_by_meaning = Neighbours(
            folder / "name_meanings.faiss",
            self.name_meanings.__getitem__,
            len(self.name_meanings),
            256,
        )
        count = len(catalogue.name_entities)
        self.names_by_terms = Neighbours(
            terms / "name_terms.faiss", self.terms.of_names, min(count, reach.name_terms), 160
        )
        self.names_by_spelling = Neighbours(
            folder / "name_spellings.faiss",
            self.spellings.of_names,
            min(count, reach.name_spellings),
            160,
        )

    def meanings_of(self, names: np.ndarray) -> np.ndarray:
        return _rows_or_zeros(self.name_meanings, self.meaning_rows[names])

    def of_names(self, names: np.ndarray) -> Vectors:
        return Vectors(
            self.meanings_of(names), self.terms.of_names(names), self.spellings.of_names(names)
        )

    def of_words(self, words: np.ndarray) -> Vectors:
        meanings = _rows_or_zeros(self.word_meanings, words)
        return Vectors(meanings, self.terms.of_words(words), self.spellings.of_words(words))

    def sounds_of(self, words: np.ndarray) -> tuple[list[str], list[str]]:
        """Return the letters and the consonants of words, which must be in ascending order."""
        stored, others = np.split(words, [words.searchsorted(len(self._sounds))])
        letters, consonants = (one.to_pylist() for one in self._sounds.take(stored).columns)
        for heard in map(sounds, self._catalogue.word_texts(others)) if len(others) else ():
            letters.append(heard.letters)
            consonants.append(heard.consonants)
        return letters, consonants

    def nearest_words(
        self, vectors: np.ndarray, count: int, probes: int | None = None
    ) -> list[Near]:
        """Return the words nearest in meaning to each vector, by CSLS."""
        nearest = []
        for vector, words in zip(
            vectors, self.words_by_meaning.search(vectors, 4 * count, probes), strict=True
        ):
            close = cosines(self.word_meanings[words], vector[None])[:, 0]
            close[self._catalogue.word_counts[words] == 0] = -1  # its names were removed
            own_hubness = np.sort(close)[-NEIGHBOURHOOD:].sum() / min(len(close), NEIGHBOURHOOD)
            scores = csls(close, own_hubness, self.word_hubness[words])
            best = np.lexsort((words, -scores))[:count]
            nearest.append(Near(vector.copy(), words[best], scores[best], float(close[best[0]])))
        return nearest

    def neighbours(self, words: Sequence[str], count: int) -> list[list[tuple[str, float]]]:
        """Return each word's English words and CSLS scores, best first."""
        vectors = self.encoder.encode([word.capitalize() for word in words])
        return [
            list(zip(self._catalogue.word_texts(numbers), scores.tolist(), strict=True))
            for _, numbers, scores, _ in self.nearest_words(vectors, count)
        ]


def _rows_or_zeros(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    found = np.zeros((len(rows), table.shape[1]), np.float32)
    stored = (rows >= 0) & (rows < len(table))
    found[stored] = table.take(rows[stored], axis=0)
    return found
