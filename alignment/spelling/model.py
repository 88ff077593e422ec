"""A trained spelling network, run without torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pivotlink.alignment.runtime import on_all_cores, start_session
from pivotlink.alignment.spelling.letters import spell_out
from pivotlink.alignment.unit_vectors import unit
from pivotlink.textio.errors import InputError
from pivotlink.textio.shipped import shipped_model
from pivotlink.textio.tokens import search_words, split_words, without_qualifier

FORMAT_VERSION = "1"
DEFAULT_NETWORK = shipped_model("alignment/spelling/data/convolution.onnx")
PAPER_NETWORK = shipped_model("alignment/spelling/data/bilstm.onnx")

_WORDS_PER_JOB = 2048


class SpellingModel:
    """Gives each folded word a vector. A name's vector is the sum of its words' vectors."""

    def __init__(self, path: Path = DEFAULT_NETWORK) -> None:
        self._session = start_session(path)
        notes = self._session.get_modelmeta().custom_metadata_map
        if notes.get("format") != FORMAT_VERSION:
            raise InputError(path, "not a spelling network that this release can read")
        self._natives = {character: number for number, character in enumerate(notes["natives"], 1)}
        self.dimension = int(notes["dimension"])

    def embed(self, words: Sequence[str], english: bool = False) -> np.ndarray:
        """Return vectors that are not normalised: a longer word weighs more in a sum."""
        vectors = np.empty((len(words), self.dimension), np.float32)
        side = ["english" if english else "source"]

        def embed_from(start: int) -> None:
            letters = spell_out(words[start : start + _WORDS_PER_JOB], self._natives)
            for rows, codes in letters.by_length(np.arange(len(letters.starts))):
                vectors[start + rows] = self._session.run(side, {"codes": codes})[0]

        on_all_cores(embed_from, range(0, len(words), _WORDS_PER_JOB))
        return vectors

    def embed_names(self, names: Sequence[str], english: bool = False) -> np.ndarray:
        """Return a unit vector for each name, without its qualifier if it has other words."""
        split = [
            [word.form for word in split_words(without_qualifier(name), segment=False)]
            or search_words(name)
            for name in names
        ]
        lengths = np.array([len(words) for words in split])
        vectors = self.embed([word for words in split for word in words], english)
        return unit(np.add.reduceat(vectors, np.cumsum(lengths) - lengths))
