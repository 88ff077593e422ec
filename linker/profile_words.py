"""Meaning vectors for the words of names and descriptions, by one set of numbers."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from pivotlink.alignment.spaces.csls import hubness
from pivotlink.alignment.unit_vectors import quantise
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vector_build import foreign_vectors

_WEIGHT_OF_NEW_WORD = 0.85


class ProfileWords:
    """The catalogue's encoded words keep their numbers, and other words are numbered after them.

    A catalogue with more words than its budget has a vector for every common word already. A
    smaller one lacks most words of its descriptions, which are encoded when first met.
    """

    def __init__(self, index: Index) -> None:
        self._catalogue, self._vectors = index.catalogue, index.vectors
        self.encoded = len(index.vectors.word_meanings)
        self._learns = self.encoded == len(index.catalogue.word_counts)
        self._numbers: dict[str, int] = {}
        self._meanings: list[np.ndarray] = []
        self._hubness: list[float] = []

    def learn(self, forms: Iterable[str]) -> None:
        new = [form for form in dict.fromkeys(forms) if self._learns and form not in self._numbers]
        new = [
            form
            for form, word in zip(new, self._catalogue.find_words(new), strict=True)
            if word < 0
        ]
        if new:
            vectors = self._vectors.encoder.encode([form.capitalize() for form in new])
            self._numbers |= {
                form: n for n, form in enumerate(new, self.encoded + len(self._numbers))
            }
            self._meanings += list(quantise(vectors))
            self._hubness += hubness(vectors, self._foreign).tolist()

    def numbers(self, forms: Sequence[str]) -> list[int]:
        """Return the numbers of the folded words that have a vector."""
        found = zip(forms, self._catalogue.find_words(forms, self.encoded).tolist(), strict=True)
        numbers = (
            word if 0 <= word < self.encoded else self._numbers.get(form) for form, word in found
        )
        return [number for number in numbers if number is not None]

    def meanings(self, words: np.ndarray) -> np.ndarray:
        return self._gather(words, self._vectors.word_meanings, self._meanings)

    def hubness(self, words: np.ndarray) -> np.ndarray:
        return self._gather(words, self._vectors.word_hubness, self._hubness)

    def weights(self, words: np.ndarray) -> np.ndarray:
        """Rarer words count for more, from about a half to one."""
        idf = self._catalogue.idf(np.minimum(words, self.encoded - 1))
        weights = np.sqrt(idf / np.log1p(len(self._catalogue.name_entities)))
        return np.where(words < self.encoded, weights, _WEIGHT_OF_NEW_WORD)

    def _gather(
        self, words: np.ndarray, stored: np.ndarray, learned: Sequence[object]
    ) -> np.ndarray:
        values = stored[np.minimum(words, self.encoded - 1)]
        for place in np.flatnonzero(words >= self.encoded).tolist():
            values[place] = learned[words[place] - self.encoded]
        return values

    @cached_property
    def _foreign(self) -> np.ndarray:
        return foreign_vectors(self._vectors.encoder)
