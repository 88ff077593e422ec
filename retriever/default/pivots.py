"""The English words that each unit of a mention may stand for."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.runtime import together
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.alignment.spelling.sounds import sounds
from pivotlink.alignment.unit_vectors import cosines
from pivotlink.alignment.unit_vectors import unit as normalised
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.lookup import hash_keys
from pivotlink.retriever.default.units import Kind, Unit
from pivotlink.retriever.index.vectors import CatalogueVectors, Near
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import search_words

_BY_MEANING = 16
_BY_SPELLING = 24
_SPELLINGS_COMPARED = 96
_BY_CONSONANTS = 300
_BY_SPACE = 8
_REMEMBERED = 10_000
# Among look-alike spellings, prefer the words that more names use.
_FREQUENCY_PULL = 0.015
_SAME_CONSONANTS = 0.08

Translations = list[tuple[tuple[str, ...], float]]


class Pivots(NamedTuple):
    """A unit's options. `meaning` is None if it was not encoded; `itself` is a word or -1."""

    unit: Unit
    itself: int
    meaning: Near | None
    spelling: Near
    translations: Translations
    translated: dict[int, float]


class PivotFinder:
    def __init__(
        self, catalogue: Catalogue, vectors: CatalogueVectors, space: WordSpace | None
    ) -> None:
        self._catalogue, self._vectors, self._space = catalogue, vectors, space
        self._meanings: LRUCache[str, Near] = LRUCache(_REMEMBERED)
        self._spellings: LRUCache[str, Near] = LRUCache(_REMEMBERED)
        self._cache_lock = threading.Lock()

    def find(self, units: Sequence[Unit], lexicons: Sequence[Sequence[Lexicon]]) -> list[Pivots]:
        """Return each unit's options; `lexicons` has the ones to use for each."""
        meanings, spellings = together(
            lambda: self.meanings([unit.text for unit in units if unit.text]),
            lambda: self._remembered(self._spellings, [u.form for u in units], self._by_spelling),
        )
        aligned = self._by_space([unit.text for unit in units if unit.kind <= Kind.STEM])
        themselves = self._catalogue.find_words([unit.form for unit in units]).tolist()
        pivots = []
        for unit, itself, usable in zip(units, themselves, lexicons, strict=True):
            translations = [found for lexicon in usable for found in lexicon.translate(unit.form)]
            translations += aligned.get(unit.text, [])
            meaning, spelling = meanings.get(unit.text), spellings[unit.form]
            translated = self._word_shares(translations)
            pivots.append(Pivots(unit, itself, meaning, spelling, translations, translated))
        return pivots

    def meanings(self, texts: list[str]) -> dict[str, Near]:
        """Return each text's vector and its nearest catalogue words."""
        return self._remembered(self._meanings, texts, self._by_meaning)

    def _remembered(
        self,
        cache: LRUCache[str, Near],
        keys: list[str],
        work: Callable[[list[str]], Iterable[Near]],
    ) -> dict[str, Near]:
        with self._cache_lock:
            found = {key: cache[key] for key in keys if key in cache}
        if new := [key for key in dict.fromkeys(keys) if key not in found]:
            fresh = dict(zip(new, work(new), strict=True))
            with self._cache_lock:
                cache.update(fresh)
            found |= fresh
        return found

    def _by_meaning(self, texts: list[str]) -> list[Near]:
        return self._vectors.nearest_words(self._vectors.encoder.encode(texts), _BY_MEANING)

    def _by_spelling(self, forms: list[str]) -> Iterator[Near]:
        vectors = normalised(self._vectors.spelling.embed(forms))
        nearest = self._vectors.words_by_spelling.search(vectors, _SPELLINGS_COMPARED)
        keys = hash_keys(sounds(form).consonants for form in forms)
        for vector, near, key in zip(vectors, nearest, keys, strict=True):
            alike = self._vectors.words_by_consonants.rows(key)[:_BY_CONSONANTS]
            words = np.concatenate([alike, near[~among(near, alike)]])
            scores = cosines(self._vectors.word_spellings[words], vector[None])[:, 0]
            scores[: len(alike)] += _SAME_CONSONANTS
            counts = self._catalogue.word_counts[words]
            scores[counts == 0] = -1  # its names were removed
            pull = _FREQUENCY_PULL * np.log(np.maximum(counts, 1))
            best = np.lexsort((words, -scores - pull))[:_BY_SPELLING]
            yield Near(vector.copy(), words[best], scores[best], max(scores[best].tolist()))

    def _by_space(self, words: list[str]) -> dict[str, Translations]:
        """An aligned word space serves as a dictionary whose entries share out by CSLS."""
        if self._space is None:
            return {}
        found = {}
        for word, neighbours in zip(words, self._space.neighbours(words, _BY_SPACE), strict=True):
            weights = np.exp(10 * np.array([score for _, score in neighbours]))
            found[word] = [
                (tuple(search_words(english)), float(weight / weights.sum()))
                for (english, _), weight in zip(neighbours, weights, strict=True)
            ]
        return found

    def _word_shares(self, translations: Translations) -> dict[int, float]:
        shares: dict[int, float] = {}
        for english, share in translations:
            for word in self._catalogue.find_words(english).tolist():
                if word >= 0:
                    shares[word] = min(1, shares.get(word, 0) + share)
        return shares
