"""The lattice: one BM25 search that keeps every pivot for every word of a mention.

Its weights only decide which names get a closer look.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from operator import itemgetter

import numpy as np

from pivotlink.alignment.spelling.sounds import sounds
from pivotlink.alignment.unit_vectors import cosines
from pivotlink.indexer.catalogue.lookup import MOST_ALIKE, hash_keys
from pivotlink.indexer.engines.query import MAX_TERMS, Max, Query, Sum, Term
from pivotlink.retriever.default.reading import ReadMention
from pivotlink.retriever.default.units import Kind, Unit
from pivotlink.retriever.index.opening import Index
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import is_unspaced

Pivots = dict[int, float]  # the catalogue's words that a unit may stand for, weighted up to 1

_LEAST_WEIGHT = 0.35
# Searching for a word in more names than this costs much and finds little.
_MOST_NAMES = 100_000
_SPELLINGS_COMPARED = 64
# Among look-alike spellings, prefer the words that more names use.
_FREQUENCY_PULL = 0.015
_SAME_CONSONANTS = 0.08


def lattice_queries(
    index: Index, read: Sequence[ReadMention], options: Sequence[int]
) -> list[Query]:
    """Return for each mention a sum with a clause for each slot, which takes its best pivot.

    A mention with no `options` is searched only as written and as the dictionaries translate it.
    """
    catalogue = index.catalogue
    pivots = [[_given(one, row) for row in range(len(one.itself))] for one in read]
    _add_neighbours(index, read, options, pivots)
    lattices = list(map(_lattice, read, pivots, options))
    chosen = [option for lattice in lattices for clause in lattice for option in clause]
    words = np.array([word for word, _ in chosen], np.int64)
    # BM25 would rank a rare, unlikely option above a common, likely one: take most of that back.
    boosts = np.array([weight for _, weight in chosen]) / catalogue.idf(words) ** 0.7
    terms = map(Term, catalogue.word_texts(words), boosts.round(4).tolist())
    useful = iter((catalogue.word_counts[words] <= _MOST_NAMES).tolist())
    return [
        Sum(tuple(Max(tuple(compress(islice(terms, len(slot)), useful))) for slot in lattice))
        for lattice in lattices
    ]


def _given(read: ReadMention, row: int) -> Pivots:
    pivots = {word: 0.7 + 0.3 * share for word, share in read.translated[row].items()}
    return pivots | ({int(read.itself[row]): 1.0} if read.itself[row] >= 0 else {})


def _add_neighbours(
    index: Index, read: Sequence[ReadMention], options: Sequence[int], pivots: list[list[Pivots]]
) -> None:
    wanted = [
        (own[row], unit, one.vectors.meaning[row], one.vectors.spelling[row], count * 2 // 5)
        for one, own, count in zip(read, pivots, options, strict=True)
        for row, unit in enumerate(one.mention.units)
        if count and _is_worth_a_search(unit, one)
    ]
    if not wanted:
        return
    targets, units, meanings, spellings, counts = zip(*wanted, strict=True)
    by_meaning = index.vectors.nearest_words(np.array(meanings), 12, probes=32)
    by_spelling = _by_spelling(index, units, np.array(spellings))
    for target, unit, count, near, spelled in zip(
        targets, units, counts, by_meaning, by_spelling, strict=True
    ):
        found = [(*spelled, 2), *[(near.words, near.scores, 1.2)] * bool(unit.text)]
        for words, scores, slope in found:
            weights = np.maximum(0.95 - slope * (scores.max() - scores[:count]), _LEAST_WEIGHT)
            for word, weight in zip(words.tolist(), weights.tolist(), strict=False):
                target[word] = max(target.get(word, 0), weight)


def _is_worth_a_search(unit: Unit, read: ReadMention) -> bool:
    if unit.kind == Kind.WHOLE:
        return len(read.mention.forms) > 1  # or else it is the one word over again
    return not unit.form.isdigit() and (unit.kind <= Kind.STEM or is_unspaced(unit.form))


def _by_spelling(
    index: Index, units: Sequence[Unit], queries: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    vectors = index.vectors
    nearest = vectors.words_by_spelling.search(queries, _SPELLINGS_COMPARED)
    keys = hash_keys(sounds(unit.form).consonants for unit in units)
    by_consonants = [rows[:MOST_ALIKE] for rows in vectors.words_by_consonants.each(keys)]
    index.catalogue.expect_words([*nearest, *by_consonants])
    for query, near, alike in zip(queries, nearest, by_consonants, strict=True):
        words = np.concatenate([alike, near[~among(near, alike)]])
        scores = cosines(vectors.spellings.words.take(words, axis=0), query[None])[:, 0]
        scores[: len(alike)] += _SAME_CONSONANTS
        counts = index.catalogue.word_counts[words]
        scores[counts == 0] = -1  # its names were removed
        best = np.lexsort((words, -scores - _FREQUENCY_PULL * np.log(np.maximum(counts, 1))))
        yield words[best], scores[best]


def _lattice(read: ReadMention, pivots: list[Pivots], count: int) -> list[list[tuple[int, float]]]:
    """Return each slot's likeliest words and their weights."""
    slots: list[Pivots] = [{} for _ in read.mention.slots]
    for unit, own in zip(read.mention.units, pivots, strict=True):
        trust = (1.0 if unit.kind == Kind.WORD else 0.8) / len(unit.slots) ** 0.5
        for slot in slots[unit.slots.start : unit.slots.stop]:
            for word, weight in own.items():
                if weight * trust > slot.get(word, 0):
                    slot[word] = weight * trust
    room = min(MAX_TERMS // len(slots), count or MAX_TERMS)
    return [sorted(slot.items(), key=itemgetter(1), reverse=True)[:room] for slot in slots]
