"""Which word of a title goes with which word of its English title."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from urllib.parse import unquote

from rapidfuzz.distance import Indel

from pivotlink.alignment.spelling.sounds import coarse, sounds

WordLists = tuple[Sequence[str], Sequence[str]]

_DBPEDIA = re.compile(r"(?:dbr:|dbo:|https?://dbpedia\.org/(?:resource|ontology)/)(?:Category:)?")
_MIN_SCORE = 0.62
_SAME_PLACE_BONUS = 0.25
_MAX_TITLE_WORDS = 12


def english_title(text: str) -> str:
    """Return the title that a DBpedia id stands for, and any other text as it is."""
    prefix = _DBPEDIA.match(text)
    return unquote(text[prefix.end() :]).replace("_", " ") if prefix else text


def link_words(titles: Sequence[WordLists]) -> Iterator[tuple[str, str]]:
    """Yield word pairs from one language's titles, each word in at most one pair a title.

    Words are linked, best first, by sounding alike or by keeping company across titles.
    """
    titles = [pair for pair in titles if max(map(len, pair)) <= _MAX_TITLE_WORDS]
    source_counts = Counter(word for source, _ in titles for word in source)
    english_counts = Counter(word for _, english in titles for word in english)
    together = Counter(pair for title in titles for pair in product(*title))
    for source, english in titles:
        scored = []
        for (i, word), (j, other) in product(enumerate(source), enumerate(english)):
            company = 2 * (together[word, other] - 1)
            company_share = company / (source_counts[word] + english_counts[other])
            score = max(_sound_alike(word, other), min(2 * company_share, 1))
            if i == j and len(source) == len(english):
                score += _SAME_PLACE_BONUS
            scored.append((score + company_share / 10, i, j))
        free_source, free_english = set(range(len(source))), set(range(len(english)))
        for score, i, j in sorted(scored, reverse=True):
            last_pair = len(free_source) == len(free_english) == 1
            if i in free_source and j in free_english and (score >= _MIN_SCORE or last_pair):
                free_source.remove(i)
                free_english.remove(j)
                yield source[i], english[j]


def _sound_alike(word: str, other: str) -> float:
    (letters, consonants), (other_letters, other_consonants) = _sounds(word), _sounds(other)
    by_letters = Indel.normalized_similarity(letters, other_letters)
    if min(len(consonants), len(other_consonants)) < 2:
        return by_letters
    return max(by_letters, 0.9 * Indel.normalized_similarity(consonants, other_consonants))


@lru_cache(maxsize=1 << 18)
def _sounds(word: str) -> tuple[str, str]:
    letters, consonants = sounds(word)
    return letters, coarse([consonants])[0]
