"""Liu et al., section 5.4.1: neighbours by characters, for words that an aligned space lacks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.spaces.csls import best_columns
from pivotlink.alignment.spelling.model import PAPER_NETWORK, SpellingModel
from pivotlink.alignment.unit_vectors import unit
from pivotlink.textio.tokens import fold


class WithCharacters:
    """A `WordSpace` that asks the character BiLSTM about words with no vector."""

    def __init__(self, space: AlignedSpace) -> None:
        self._space = space
        self._model = SpellingModel(PAPER_NETWORK)

    def neighbours(self, words: Sequence[str], count: int) -> list[list[tuple[str, float]]]:
        found = self._space.neighbours(words, count)
        english = self._space.english.words
        for row, word in enumerate(words):
            if not found[row] and not word.isdigit():
                close = unit(self._model.embed([fold(word) or "_"])) @ self._english_vectors.T
                (columns,), (scores,) = best_columns(close, count)
                found[row] = list(zip([english[c] for c in columns], scores.tolist(), strict=True))
        return found

    @cached_property
    def _english_vectors(self) -> np.ndarray:
        forms = [fold(word) or "_" for word in self._space.english.words]
        return unit(self._model.embed(forms, english=True))
