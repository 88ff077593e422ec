"""Spells out "Natl. Inst. of Technol." with the catalogue's own commonest words."""

from functools import lru_cache

import numpy as np
import regex

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.textio.tokens import fold

_SHORT_WORD = regex.compile(r"\b(\p{Lu}\p{Ll}{2,9})\b(\.?)")
_LONGEST_WORD = 20
# How many times commoner the full word must be than the short one, with a full stop and without.
_COMMONER = {".": 3, "": 100}


class Abbreviations:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._common = lru_cache(maxsize=1)(self._commonest)
        self._full = lru_cache(maxsize=10_000)(self._full_word)

    def spelled_out(self, text: str) -> str:
        full = _SHORT_WORD.sub(lambda found: self._full(*found.groups()) or found[0], text)
        return " ".join(full.replace(" & ", " and ").split()).replace(" ,", ",")

    def _commonest(self) -> dict[str, int]:
        common = np.array(self._catalogue.outline.commonest_words)
        counts = self._catalogue.word_counts[common].tolist()
        pairs = zip(self._catalogue.word_texts(common), counts, strict=True)
        return {word: uses for word, uses in pairs if len(word) <= _LONGEST_WORD}

    def _full_word(self, word: str, stop: str) -> str | None:
        short = fold(word)
        (number,) = self._catalogue.find_words([short])
        least = _COMMONER[stop] * (1 + int(self._catalogue.word_counts[number]) * (number >= 0))
        alike = [
            full for full, uses in self._common().items() if uses >= least and full[:2] == short[:2]
        ]
        found = [full for full in alike if full.startswith(short) and len(full) > len(short) + 1]
        if stop and not found:  # a contraction
            found = [full for full in alike if regex.fullmatch(".*".join(short), full)]
        return f"{found[0].capitalize()} " if found and (stop or len(short) > 3) else None
