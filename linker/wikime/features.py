"""The features of Tsai and Roth's Table 1."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pivotlink.alignment.unit_vectors import unit
from pivotlink.linker.documents import Span
from pivotlink.linker.features import Features
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.anchors import Anchors, Titles
from pivotlink.linker.wikime.space import Space
from pivotlink.textio.tokens import search_words, split_words

_REACHES = (30, 100, 200)
_SUMMARIES = ("average", "maximum", "minimum")
FEATURE_TYPES = {
    "Basic": ("Pr(title|mention)", "Pr(mention|title)"),
    "Other Mentions": tuple(f"other mentions, {summary}" for summary in _SUMMARIES),
    "Local Context": tuple(f"context of {reach}" for reach in _REACHES),
    "Previous Titles": tuple(f"previous titles, {summary}" for summary in _SUMMARIES),
}
TITLE_FEATURES = tuple(name for names in FEATURE_TYPES.values() for name in names)
NIL_FEATURES = ("bias", "found by tokens", "share of no candidate", "links")

# Keeps the time for a book linear; an article seldom has as many mentions.
_MENTIONS_AROUND = 500


class CandidateTitles(NamedTuple):
    """A mention's titles, and those of their features that do not depend on earlier links."""

    titles: Titles
    fixed_features: np.ndarray


def read_mentions(
    anchors: Anchors, space: Space, text: str, spans: Sequence[Span]
) -> list[CandidateTitles]:
    """Return the candidates and fixed features of spans that are in the order of the text."""
    words = split_words(text)
    starts, ends = np.array([word[1:] for word in words], np.int64).reshape(-1, 2).T.copy()
    names = [search_words(text[start:end]) for start, end in spans]
    forms = [word.form for word in words]
    rows = {form: row for row, form in enumerate({*forms}.union(*names))}
    vectors, idf = space.words(list(rows))
    word_rows, weighted = np.array([rows[form] for form in forms], np.int64), vectors * idf[:, None]
    name_vectors = np.zeros((len(names), vectors.shape[1]), np.float32)
    for vector, name in zip(name_vectors, names, strict=True):
        vector += vectors[[rows[form] for form in name]].sum(axis=0) / max(len(name), 1)
    known = np.flatnonzero(name_vectors.any(axis=1))

    def context(start: int, end: int, reach: int) -> np.ndarray:
        before = word_rows[starts.searchsorted(start - reach) : ends.searchsorted(start, "right")]
        after = word_rows[starts.searchsorted(end) : ends.searchsorted(end + reach, "right")]
        return weighted[before].sum(axis=0) + weighted[after].sum(axis=0)

    mentions = []
    for row, (span, name) in enumerate(zip(spans, names, strict=True)):
        titles, place = anchors.candidates(name), known.searchsorted(row)
        candidates = space.titles(titles.numbers)
        others = known[max(place - _MENTIONS_AROUND, 0) : place + _MENTIONS_AROUND + 1]
        columns = [
            titles.given_mention,
            titles.given_title,
            _likeness(candidates, name_vectors[others[others != row]]),
            candidates @ unit(np.array([context(*span, reach) for reach in _REACHES])).T,
        ]
        mentions.append(CandidateTitles(titles, np.column_stack(columns)))
    return mentions


def features_in_turn(
    space: Space, mentions: Sequence[CandidateTitles], ranker: Ranker
) -> Iterator[Features]:
    """Yield each mention's features, given the titles that `ranker` chose for those before it."""
    previous: list[int] = []
    for titles, fixed in mentions:
        candidates = space.titles(titles.numbers)
        before = space.titles(np.array(previous[-_MENTIONS_AROUND:], np.int64))
        nil = [1, not titles.links, 1 - titles.given_mention.sum(), np.log1p(titles.links)]
        features = Features(np.hstack([fixed, _likeness(candidates, before)]), np.array(nil))
        yield features
        best = int(ranker.chances(features).argmax())
        if best < len(candidates) and candidates[best].any():
            previous.append(titles.numbers[best])


def _likeness(candidates: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each candidate's cosine to the vectors' average, and its greatest and least to one."""
    if not len(vectors):
        return np.zeros((len(candidates), len(_SUMMARIES)))
    cosines = candidates @ unit(np.vstack([vectors.mean(axis=0), vectors])).T
    return np.column_stack([cosines[:, 0], cosines[:, 1:].max(axis=1), cosines[:, 1:].min(axis=1)])
