"""Tables of word vectors, one row for each word whatever its case."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pivotlink.alignment.unit_vectors import unit


def word_key(word: str) -> str:
    """Return the form under which all cases and Unicode spellings of a word meet."""
    return unicodedata.normalize("NFC", word.lower())


class WordVectors:
    """Words, most frequent first, and their unit vectors."""

    def __init__(self, words: Sequence[str], vectors: np.ndarray) -> None:
        self.words = words
        self.vectors = vectors

    @classmethod
    def folded(cls, words: Sequence[str], vectors: np.ndarray) -> "WordVectors":
        """Keep the first spelling of each word: a rarer case ("haus") has a noisier vector."""
        first: dict[str, int] = {}
        for row, word in enumerate(words):
            first.setdefault(word_key(word), row)
        rows = list(first.values())
        return cls([words[row] for row in rows], unit(vectors[rows]))

    def __len__(self) -> int:
        return len(self.words)

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    def row(self, word: str) -> int | None:
        """Return the row of a word in any case, or None."""
        return self._rows.get(word_key(word))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word_key(word): row for row, word in enumerate(self.words)}
