"""Reads a batch of mentions once: their units, and each unit's vectors and translations."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from pivotlink.alignment.lexicon.lexicon import Lexicon, Translations, for_language
from pivotlink.alignment.runtime import together
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.alignment.terms.english import NearWords, general_english
from pivotlink.alignment.terms.model import term_model
from pivotlink.alignment.unit_vectors import unit as normalised
from pivotlink.retriever.default.units import AnalysedMention, Kind, Unit, analyse_mention
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vectors import Vectors
from pivotlink.retriever.results import Request
from pivotlink.textio.tokens import is_unspaced, search_words

_BY_SPACE = 8
_REMEMBERED = 30_000


class ReadMention(NamedTuple):
    """The arrays and lists have a row for each unit."""

    request: Request
    mention: AnalysedMention
    vectors: Vectors  # meanings and spellings are of length 1
    english: np.ndarray  # the cosines with the best English word, by meaning and by terms
    english_words: list[NearWords]
    itself: np.ndarray  # the catalogue's word that is written the same, or -1
    translations: list[Translations]
    translated: list[dict[int, float]]  # the catalogue's words in those, with their shares


class MentionReader:
    def __init__(self, index: Index, lexicons: Sequence[Lexicon], space: WordSpace | None) -> None:
        self._catalogue, self._vectors = index.catalogue, index.vectors
        self._lexicons, self._space = lexicons, space
        encoder = index.vectors.encoder
        self._english = general_english(encoder)
        count_tokens = lru_cache(_REMEMBERED)(encoder.count_tokens)
        is_common = lru_cache(_REMEMBERED)(
            lambda word: word.lower() in self._english.words or encoder.knows_word(word)
        )
        self.analyse = lru_cache(_REMEMBERED // 6)(
            lambda text: analyse_mention(text, is_common, count_tokens)
        )
        self._meanings: LRUCache[str, np.ndarray] = LRUCache(_REMEMBERED)
        self._cache_lock = threading.Lock()

    def meanings(self, texts: Sequence[str]) -> np.ndarray:
        """Encode texts, remembering the latest. An empty one gets zeros."""
        encoder = self._vectors.encoder
        with self._cache_lock:
            found = {text: self._meanings[text] for text in texts if text in self._meanings}
        if new := [text for text in dict.fromkeys(texts) if text and text not in found]:
            fresh = dict(zip(new, map(np.copy, encoder.encode(new)), strict=True))
            with self._cache_lock:
                self._meanings.update(fresh)
            found |= fresh
        found[""] = np.zeros(encoder.dimension, np.float32)
        return np.array([found[text] for text in texts])

    def read(
        self, requests: Sequence[Request], mentions: Sequence[AnalysedMention]
    ) -> list[ReadMention]:
        """Each mention must have units."""
        units = [unit for mention in mentions for unit in mention.units]
        meanings, summed = together(
            lambda: self.meanings([unit.text for unit in units]), lambda: self._summed(units)
        )
        terms, spellings = summed
        english, near = self._english.nearest(meanings, normalised(terms))
        itself = self._catalogue.find_words([unit.form for unit in units])
        aligned = self._by_space([unit.text for unit in units if unit.kind <= Kind.STEM])
        read, start = [], 0
        for request, mention in zip(requests, mentions, strict=True):
            rows = slice(start, start := start + len(mention.units))
            lexicons = for_language(self._lexicons, request.lang)
            forms = [*(unit.form for unit in mention.units[:-1]), "".join(mention.forms)]
            translations = [
                [found for lexicon in lexicons for found in lexicon.translate(form)]
                + aligned.get(unit.text, [])
                for unit, form in zip(mention.units, forms, strict=True)
            ]
            vectors = Vectors(meanings[rows], terms[rows], spellings[rows])
            shares = list(map(self._word_shares, translations))
            read.append(
                ReadMention(
                    request,
                    mention,
                    vectors,
                    english[rows],
                    near[rows],
                    itself[rows],
                    translations,
                    shares,
                )
            )
        return read

    def _summed(self, units: list[Unit]) -> tuple[np.ndarray, np.ndarray]:
        spellings = _sums(list(map(_as_spelled, units)), self._vectors.spelling.embed)
        return _sums([unit.words for unit in units], term_model().embed), normalised(spellings)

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


def wholes(read: Sequence[ReadMention]) -> Vectors:
    """Return each whole mention's vectors, of length 1."""
    spaces = zip(*(one.vectors for one in read), strict=True)
    return Vectors(*(normalised(np.array([rows[-1] for rows in space])) for space in spaces))


def _as_spelled(unit: Unit) -> tuple[str, ...]:
    """Where a script has no spaces, a foreign name is cut at random, so it is read uncut."""
    return (unit.form,) if len(unit.words) > 1 and all(map(is_unspaced, unit.words)) else unit.words


def _sums(groups: list[tuple[str, ...]], embed: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    rows: dict[str, int] = {}
    places = [rows.setdefault(word, len(rows)) for group in groups for word in group]
    lengths = np.fromiter(map(len, groups), np.int64, len(groups))
    return np.add.reduceat(embed(list(rows))[places], np.cumsum(lengths) - lengths)
