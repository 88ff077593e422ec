"""Words as the spelling networks see them: Roman letters, each knowing its native character.

Romanising first is what lets a network read a script that it was never trained on.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pivotlink.textio.tokens import romanise

# A space marks the edge of a word; `_` stands for a character with no sound of its own.
ALPHABET = " _abcdefghijklmnopqrstuvwxyz0123456789"
TRIGRAM_BUCKETS = 32749


class Letters(NamedTuple):
    """Words laid end to end. `codes` has a row for each letter: letter, native, trigram."""

    codes: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def by_length(self, words: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield positions in `words` and their codes [words, letters, 3], a length at a time."""
        lengths = self.lengths[words]
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            yield rows, self.codes[self.starts[words[rows], None] + np.arange(length)]


def spell_out(words: Sequence[str], natives: dict[str, int]) -> Letters:
    """Encode folded words. `natives` numbers, from 1, the characters that a network knows."""
    points = np.frombuffer((" " + " ".join(words) + " ").encode("utf-32-le"), np.uint32)
    distinct, which = np.unique(points, return_inverse=True)
    characters = [chr(point) for point in distinct]
    spellings = [_letter_numbers(character) for character in characters]
    sizes = np.array([len(spelling) for spelling in spellings])
    repeats = sizes[which]
    ends = np.cumsum(repeats)
    offsets = np.repeat((np.cumsum(sizes) - sizes)[which] - (ends - repeats), repeats)
    letters = np.concatenate(spellings)[offsets + np.arange(ends[-1])]
    native = np.array([natives.get(character, 0) for character in characters])[which]
    edged = np.pad(letters, 1)
    trigrams = (edged[:-2] * len(ALPHABET) + letters) * len(ALPHABET) + edged[2:]
    trigrams = np.where(letters == 0, 0, trigrams % TRIGRAM_BUCKETS)
    edges = np.flatnonzero(letters == 0)
    codes = np.stack([letters, np.repeat(native, repeats), trigrams], axis=1).astype(np.int32)
    return Letters(codes, edges[:-1], np.diff(edges) + 1)


@lru_cache(maxsize=1 << 16)
def _letter_numbers(character: str) -> np.ndarray:
    spelling = " " if character == " " else romanise(character)[:8] or "_"
    return np.array([ALPHABET.index(letter) for letter in spelling])
