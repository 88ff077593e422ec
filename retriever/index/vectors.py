"""A catalogue's vectors, open for searching."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.neighbours import Neighbours, RowVectors
from pivotlink.alignment.spaces.csls import NEIGHBOURHOOD, csls
from pivotlink.alignment.spelling.model import SpellingModel
from pivotlink.alignment.unit_vectors import cosines
from pivotlink.indexer.catalogue.arrow_tables import map_table
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.lookup import Lookup
from pivotlink.textio.arrays import map_array, places_in_runs

SPELLING_FILE = "spelling.onnx"
SOUNDS_FILE = "word_sounds.arrow"


class Near(NamedTuple):
    """A vector, and the catalogue words nearest to it with their scores, best first."""

    vector: np.ndarray
    words: np.ndarray
    scores: np.ndarray
    best: float  # by meaning, the first word's cosine; by spelling, the highest score


class NameSpellings:
    """Gives names' spelling vectors: the sums of their words', without the qualifier."""

    def __init__(self, catalogue: Catalogue, words: np.ndarray, scales: np.ndarray) -> None:
        self._catalogue, self._words, self._scales = catalogue, words, scales

    def __call__(self, names: np.ndarray) -> np.ndarray:
        lengths = self._catalogue.before_bracket[names].astype(np.int64)
        places = np.repeat(self._catalogue.name_starts[names], lengths) + places_in_runs(lengths)
        words = self._catalogue.name_words[places]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        sums = csr_array(
            (self._scales[words], np.arange(len(words)), bounds), (len(names), len(words))
        )
        return sums @ self._words[words].astype(np.float32)


class CatalogueVectors:
    """Also a `WordSpace`: the encoder over the catalogue's own words."""

    def __init__(self, folder: Path, catalogue: Catalogue, encoder: Encoder) -> None:
        def array(name: str) -> np.ndarray:
            return map_array(folder / f"{name}.npy")

        def neighbours(name: str, vectors: RowVectors, count: int, probes: int) -> Neighbours:
            return Neighbours(folder / f"{name}.faiss", vectors, count, probes)

        self._catalogue = catalogue
        self.encoder = encoder
        self.spelling = SpellingModel(folder / SPELLING_FILE)
        self.word_meanings = array("word_meanings")
        self.word_hubness = array("word_hubness")
        self.word_spellings = array("word_spellings")
        self.word_sounds = map_table(folder / SOUNDS_FILE).to_batches()[0]
        self.words_by_consonants = Lookup(folder, "consonants")
        self.encoded_names = array("encoded_names")
        self.meaning_rows = array("meaning_rows")  # each name's or its label's, or -1
        self.name_meanings = array("name_meanings")
        self.name_spellings = NameSpellings(catalogue, self.word_spellings, array("word_scales"))
        self.words_by_meaning = neighbours(
            "word_meanings", self.word_meanings.__getitem__, len(self.word_meanings), 96
        )
        self.words_by_spelling = neighbours(
            "word_spellings", self.word_spellings.__getitem__, len(self.word_spellings), 48
        )
        self.names_by_meaning = neighbours(
            "name_meanings", self.name_meanings.__getitem__, len(self.name_meanings), 256
        )
        self.names_by_spelling = neighbours(
            "name_spellings", self.name_spellings, len(catalogue.name_entities), 160
        )

    def nearest_words(self, vectors: np.ndarray, count: int) -> list[Near]:
        """Return the words nearest in meaning to each vector, by CSLS."""
        nearest = []
        for vector, words in zip(
            vectors, self.words_by_meaning.search(vectors, 4 * count), strict=True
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
            list(zip(self._catalogue.words.take(numbers).to_pylist(), scores.tolist(), strict=True))
            for _, numbers, scores, _ in self.nearest_words(vectors, count)
        ]
