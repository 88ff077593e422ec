"""The lattice: one search that keeps every option for every word of a mention.

Its weights only decide which names get a closer look. Learned fusion does the ranking.
"""

from collections.abc import Iterable, Sequence
from itertools import compress, islice
from operator import itemgetter

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.engines.query import MAX_TERMS, Max, Query, Sum, Term
from pivotlink.retriever.default.pivots import Pivots
from pivotlink.retriever.default.units import Kind

_LEAST_WEIGHT = 0.35
# Searching for a word in more names than this costs much and finds little.
_MOST_NAMES = 100_000
# The nearest words to the whole mention also count together: one word may translate as several.
_TOGETHER, _TOGETHER_WEIGHT = 5, 0.3


def weighted_options(pivots: Pivots, count: int) -> dict[int, tuple[float, str]]:
    """Return a unit's likeliest English words, each with a weight up to 1 and its origin."""
    options: list[tuple[float, int, str]] = []
    if pivots.unit.number < 0 or not pivots.unit.form.isdigit():
        for near, slope, origin in (
            (pivots.meaning, 1.2, "meaning"),
            (pivots.spelling, 2, "spelling"),
        ):
            if near is not None:
                scores = near.scores[:count].tolist()
                base = 0.95 - slope * max(scores)
                options += [
                    (max(base + slope * score, _LEAST_WEIGHT), word, origin)
                    for score, word in zip(scores, near.words.tolist(), strict=False)
                ]
    options += [
        (0.7 + 0.3 * share, word, "dictionary") for word, share in pivots.translated.items()
    ]
    if pivots.itself >= 0:
        options.append((1.0, pivots.itself, "as written"))
    best: dict[int, tuple[float, str]] = {}
    for weight, word, origin in sorted(options, reverse=True):
        best.setdefault(word, (weight, origin))
    return best


def lattice_queries(
    catalogue: Catalogue, mentions: Iterable[tuple[int, Sequence[Pivots]]], options: int
) -> list[Query]:
    """For each mention's number of slots and its pivots, return a sum with a clause for each slot.

    A clause takes the best of the slot's `options` likeliest words.
    """
    lattices = [_lattice(slots, pivots, options) for slots, pivots in mentions]
    chosen = [option for lattice in lattices for clause in lattice for option in clause]
    words = np.array([word for word, _ in chosen], np.int64)
    # BM25 would rank a rare, unlikely option above a common, likely one: take most of that back.
    boosts = np.array([weight for _, weight in chosen]) / catalogue.idf(words) ** 0.7
    terms = map(Term, catalogue.words.take(words).to_pylist(), boosts.round(4).tolist())
    useful = iter((catalogue.word_counts[words] <= _MOST_NAMES).tolist())
    queries: list[Query] = []
    for lattice in lattices:
        *slots, together = (tuple(compress(islice(terms, len(own)), useful)) for own in lattice)
        queries.append(Sum((*map(Max, slots), *together)))
    return queries


def _lattice(slots: int, pivots: Sequence[Pivots], count: int) -> list[list[tuple[int, float]]]:
    """Return each slot's words and weights, and lastly those that count together."""
    by_slot: list[dict[int, float]] = [{} for _ in range(slots)]
    together: dict[int, float] = {}
    for unit_pivots in pivots:
        unit = unit_pivots.unit
        trust = (1.0 if unit.kind == Kind.WORD else 0.8) / len(unit.slots) ** 0.5
        options = weighted_options(unit_pivots, count * 2 // 5)
        for slot in by_slot[unit.slots.start : unit.slots.stop]:
            for word, (weight, _) in options.items():
                if weight * trust > slot.get(word, 0):
                    slot[word] = weight * trust
        if unit_pivots.meaning is not None and len(unit.slots) == slots:
            together |= dict.fromkeys(
                unit_pivots.meaning.words[:_TOGETHER].tolist(), _TOGETHER_WEIGHT
            )
    room = min((MAX_TERMS - len(together)) // max(slots, 1), count)
    likeliest = (sorted(slot.items(), key=itemgetter(1), reverse=True)[:room] for slot in by_slot)
    return [*likeliest, list(together.items())]
