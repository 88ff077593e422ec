"""Words, such as a town or an occupation, compared by spelling and by meaning."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import median

import numpy as np
from rapidfuzz import fuzz, process

from pivotlink.indexer.catalogue.analysis import MINOR_WORDS
from pivotlink.linker.fields.cldr import Codes, countries_named, divisions_of, subdivisions_named
from pivotlink.linker.fields.values import NONE, Verdicts, key_of, mostly, places
from pivotlink.textio.tokens import capitalised, romanise, search_words

Encode = Callable[[Sequence[str]], np.ndarray]

# Likeness of spelling, from 0 to 100, and cosines.
SAME_SPELLING, LIKE_SPELLING = 84, 60
SAME_MEANING, LIKE_MEANING = 0.75, 0.55
# Terms are encoded when first needed: a few for any value, many only for one that they lack.
FEW_TERMS, MANY_TERMS = 1000, 20_000
PROSE_WORDS = 5


class Texts:
    kind = "text"

    def __init__(self, terms: Sequence[str], encode: Encode) -> None:
        self._terms, self._encode = terms, encode
        self._vectors: np.ndarray | None = None
        self._romanised = list(map(romanise, terms))
        self._with_key: dict[str, list[int]] = defaultdict(list)
        self._with_word: dict[str, list[int]] = defaultdict(list)
        self._sizes = []
        for term, text in enumerate(terms):
            for key in _keys(text):
                self._with_key[key].append(term)
            self._sizes.append(len(words := _words(text)))
            for word in words:
                self._with_word[word].append(term)
        # Two notes on one thing may have nothing in common.
        self.is_prose = bool(terms) and median(self._sizes) >= PROSE_WORDS
        self.holds_regions = mostly(terms, subdivisions_named, 0.7)

    def spelled_as(self, value: str) -> np.ndarray:
        """Return the terms that are the value, or another name or code of the same region."""
        return places([term for key in _keys(value) for term in self._with_key.get(key, ())])

    def compare(self, value: str) -> Verdicts | None:
        same = self.spelled_as(value)
        overlapping = self._overlapping(value)
        spelling = process.cdist([romanise(value)], self._romanised, scorer=fuzz.ratio)[0]
        meaning = self._cosines(value, FEW_TERMS if len(same) else MANY_TERMS)
        is_alike = (spelling >= SAME_SPELLING) | (meaning >= SAME_MEANING)
        if len(same):  # the catalogue knows the value, so other terms mostly mean other things
            agreeing, unsure = same, np.union1d(overlapping, np.flatnonzero(is_alike))
            unsure = self._with_digits_of(value, unsure)
        else:
            is_best = (spelling == spelling.max()) & (spelling >= SAME_SPELLING)
            is_best |= (meaning >= meaning.max() - 0.02) & (meaning >= SAME_MEANING)
            agreeing = self._with_digits_of(value, np.union1d(overlapping, np.flatnonzero(is_best)))
            unsure = np.flatnonzero((spelling >= LIKE_SPELLING) | (meaning >= LIKE_MEANING))
            unsure = np.union1d(self._with_digits_of(value, unsure), self._abbreviated(value))
        if regions := divisions_of(value):  # two states are alike in meaning, and never the same
            agreeing, unsure = (
                places([t for t in terms.tolist() if not _are_siblings(regions, self._terms[t])])
                for terms in (agreeing, unsure)
            )
        is_read = len(agreeing) or key_of(value).isascii() or countries_named(value)
        if self.is_prose or not is_read:
            return Verdicts(agreeing, np.arange(len(self._terms))) if len(agreeing) else None
        return Verdicts(agreeing, unsure)

    def _overlapping(self, value: str) -> np.ndarray:
        """Return the terms that have all the value's words, or whose words it has."""
        words = _words(value)
        shared = Counter(term for word in words for term in self._with_word.get(word, ()))
        return places([t for t, count in shared.items() if count in (len(words), self._sizes[t])])

    def _abbreviated(self, value: str) -> np.ndarray:
        """Return the terms that start as the value does, if one of the two is very short."""
        own = romanise(value)
        return np.flatnonzero(
            [
                term[:1] == own[:1] and (min(len(term), len(own)) <= 3 or value.endswith("."))
                for term in self._romanised
            ]
        )

    def _with_digits_of(self, value: str, terms: np.ndarray) -> np.ndarray:
        """ "Ward 12" is spelled much like "Ward 13"."""
        if not (own := _digits(value)):
            return terms
        theirs = (_digits(self._terms[term]) for term in terms.tolist())
        return terms[[digits <= own or own <= digits for digits in theirs]] if len(terms) else NONE

    def _cosines(self, value: str, most_terms: int) -> np.ndarray:
        if len(self._terms) > most_terms:
            return np.zeros(len(self._terms))
        if self._vectors is None:
            self._vectors = self._encode([capitalised(term[:200]) for term in self._terms])
        return self._vectors @ self._encode([capitalised(value[:200])])[0]


def _are_siblings(regions: dict[str, Codes], term: str) -> bool:
    theirs = divisions_of(term)
    levels = regions.keys() & theirs.keys()
    return bool(levels) and all(regions[level].isdisjoint(theirs[level]) for level in levels)


def _keys(text: str) -> set[str]:
    keys = set()
    for part in {text, *map(str.strip, re.split(r"[,，、/()]", text))}:
        # "MA" is more often a state or a degree than Morocco, but may be any of them.
        regions = countries_named(part) if len(part) > 3 or not part.islower() else ()
        keys |= {key_of(part), *regions, *subdivisions_named(part)}
    return keys - {""}


def _words(text: str) -> set[str]:
    return set(search_words(text)).difference(MINOR_WORDS)


def _digits(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))
