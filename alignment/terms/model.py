"""The term model: a word's vector is the sum of its n-grams', and a name's that of its words'.

Translations and transliterations come out close. It needs no matrix product, so every name of a
large catalogue can have a vector.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from scipy.sparse import csr_array

from pivotlink.alignment.runtime import on_all_cores
from pivotlink.alignment.terms.grams import grams_of
from pivotlink.textio.shipped import shipped_model

TERMS = "alignment/terms/data/terms.safetensors"
DIMENSION = 128

_WORDS_PER_JOB = 512
# A byte of the table holds two numbers, from -7.5 to 7.5.
_UNPACKED = (np.stack(np.divmod(np.arange(256), 16), axis=1) - 7.5).astype(np.float32)


class TermModel:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "np") as stored:
            self.fingerprint: str = stored.metadata()["fingerprint"]
            self._keys, self._scales, self._codes = map(
                stored.get_tensor, ("keys", "scales", "codes")
            )

    def embed(self, words: Sequence[str]) -> np.ndarray:
        """Return folded words' vectors, not normalised: a word that says more is longer."""
        parts = (words[at : at + _WORDS_PER_JOB] for at in range(0, len(words), _WORDS_PER_JOB))
        return np.concatenate(
            [np.empty((0, DIMENSION), np.float32), *on_all_cores(self._sum, parts)]
        )

    def _sum(self, words: Sequence[str]) -> np.ndarray:
        grams = grams_of(words)
        keys, columns = np.unique(grams.keys, return_inverse=True)
        rows = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        scales = np.where(self._keys[rows] == keys, self._scales[rows], np.float32(0))
        weights = csr_array((scales[columns], (grams.words, columns)), (len(words), len(keys)))
        pairs = _UNPACKED.view(np.uint64)[:, 0].take(self._codes.take(rows, axis=0))
        return weights @ pairs.view(np.float32)


@cache
def term_model() -> TermModel:
    return TermModel(shipped_model(TERMS))
