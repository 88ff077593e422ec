"""The pieces of a word that the term model has vectors for. A change here needs a new model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_intdigest

from pivotlink.textio.tokens import romanise

_SIZES = range(1, 6)
# From here on, in Chinese, Japanese and Korean, a character says as much as three letters.
_FIRST_WIDE = 0x2E80
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_EDGE = ord(" ")


class Grams(NamedTuple):
    """A hash of each piece, and the row of the word that it is from."""

    keys: np.ndarray
    words: np.ndarray


def grams_of(words: Sequence[str]) -> Grams:
    """Cut folded words into themselves, their n-grams, and those of their romanisations.

    The last are what lets a script share what was learned from another.
    """
    foreign = [row for row, word in enumerate(words) if not word.isascii()]
    spellings = [*words, *(romanise(words[row]) for row in foreign)]
    owners = np.concatenate([np.arange(len(words)), foreign]).astype(np.int32)
    edged = "".join(f" {spelling} " for spelling in spellings) + " " * _SIZES[-1]
    points = np.frombuffer(edged.encode("utf-32-le"), np.uint32)
    lengths = np.fromiter(map(len, spellings), np.int64, len(spellings)) + 2
    ends = np.cumsum(lengths)
    spelling = np.repeat(np.arange(len(spellings)), lengths)
    left = ends[spelling] - np.arange(len(spelling))
    is_wide = (points[ends - lengths + 1] >= _FIRST_WIDE)[spelling]
    longest = np.minimum(left, np.where(is_wide, 3, np.where(spelling < len(words), 5, 4)))
    shortest = np.where(is_wide, 1 + (points[: len(spelling)] == _EDGE), 3)

    whole = np.fromiter(map(xxh32_intdigest, map(str.encode, words)), np.uint32, len(words))
    keys, sources = [whole], [owners[: len(words)]]
    rolling = np.zeros(len(spelling), np.uint64)
    for size in _SIZES:
        rolling = (rolling + points[size - 1 : size - 1 + len(spelling)]) * _SPREAD
        starts = np.flatnonzero((shortest <= size) & (size <= longest))
        keys.append((rolling[starts] >> np.uint64(32)).astype(np.uint32))
        sources.append(owners[spelling[starts]])
    return Grams(np.concatenate(keys), np.concatenate(sources))
