"""The lattice: one search that keeps every option for every word of a mention.

Its weights only decide which names get a closer look. Learned fusion does the ranking.
"""

from collections.abc import Sequence

import numpy as np

from pivotlink.indexer.catalogue import Catalogue
from pivotlink.indexer.query import MAX_TERMS, Max, Query, Sum, Term
from pivotlink.retriever.pivots import Pivots
from pivotlink.retriever.units import Kind

_LEAST_WEIGHT = 0.35
# Searching for a word in more names than this costs much and finds little.
_MOST_NAMES = 100_000
# The nearest words to the whole mention also count together: one word may translate as several.
_TOGETHER, _TOGETHER_WEIGHT = 5, 0.3


def weighted_options(pivots: Pivots) -> dict[int, tuple[float, str]]:
    """Return a unit's English words, each with a weight up to 1 and where it came from."""
    options: list[tuple[float, int, str]] = []
    if pivots.unit.number < 0 or not pivots.unit.form.isdigit():
        for near, slope, origin in (
            (pivots.meaning, 1.5, "meaning"),
            (pivots.spelling, 2, "spelling"),
        ):
            if near is not None:
                weights = np.maximum(
                    0.95 + slope * (near.scores - near.scores.max()), _LEAST_WEIGHT
                )
                options += zip(
                    weights.tolist(), near.words.tolist(), [origin] * len(weights), strict=True
                )
    options += [
        (0.7 + 0.3 * share, word, "dictionary") for word, share in pivots.translated.items()
    ]
    if pivots.itself >= 0:
        options.append((1.0, pivots.itself, "as written"))
    best: dict[int, tuple[float, str]] = {}
    for weight, word, origin in sorted(options, reverse=True):
        best.setdefault(word, (weight, origin))
    return best


def lattice_query(catalogue: Catalogue, slots: int, pivots: Sequence[Pivots]) -> Query:
    """Return a sum with one clause for each slot, which takes the best of the slot's options."""
    by_slot: list[dict[int, float]] = [{} for _ in range(slots)]
    together: dict[int, float] = {}
    for unit_pivots in pivots:
        unit = unit_pivots.unit
        trust = 1.0 if unit.kind == Kind.WORD else 0.8
        for word, (weight, _) in weighted_options(unit_pivots).items():
            for slot in unit.slots:
                share = weight * trust / len(unit.slots) ** 0.5
                by_slot[slot][word] = max(by_slot[slot].get(word, 0), share)
        if unit_pivots.meaning is not None and len(unit.slots) == slots:
            together |= dict.fromkeys(
                unit_pivots.meaning.words[:_TOGETHER].tolist(), _TOGETHER_WEIGHT
            )
    room = (MAX_TERMS - len(together)) // max(slots, 1)
    clauses: list[Query] = [Max(_terms(catalogue, options, min(room, 60))) for options in by_slot]
    return Sum((*clauses, *_terms(catalogue, together, len(together))))


def _terms(catalogue: Catalogue, options: dict[int, float], room: int) -> tuple[Term, ...]:
    words = np.array(sorted(options, key=lambda word: -options[word])[:room], np.int64)
    words = words[catalogue.word_counts[words] <= _MOST_NAMES]
    # BM25 would rank a rare, unlikely option above a common, likely one: take most of that back.
    boosts = np.array([options[word] for word in words.tolist()]) / catalogue.idf(words) ** 0.7
    return tuple(map(Term, catalogue.words.take(words).to_pylist(), boosts.round(4).tolist()))
