"""Liu et al.'s method: a few plausible English mentions, each searched by BM25."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import snowballstemmer
from scipy.special import softmax

from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.indexer.engines.query import MAX_TERMS, MAX_TOP, Hits, Max, Query, Sum, Term
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Ranking, Request, best_of_each_entity
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import clean, search_words, split_words

Scored = tuple[str, float]


@dataclass(frozen=True)
class PaperSettings:
    """The method's parameters; the defaults are the paper's."""

    neighbours: int = 40  # CSLS neighbours of each word, before NMS
    words: int = 10  # T_w
    pivots: int = 7  # T_m
    nms: bool = True
    characters: bool = True  # the BiLSTM, for words that an aligned space lacks

    def __post_init__(self) -> None:
        if not all(1 <= count <= 1000 for count in (self.neighbours, self.words, self.pivots)):
            raise PivotlinkError("the paper's neighbours, words and pivots go from 1 to 1,000")


class Pivot(NamedTuple):
    words: tuple[str, ...]
    similarity: float

    def shown(self, mention: str, origin: str) -> dict[str, Any]:
        """Return what an explanation says of this pivot."""
        return {
            "source": mention,
            "english": " ".join(self.words),
            "weight": round(self.similarity, 4),
            "origin": origin,
        }


def written_words(mention: str) -> list[str]:
    """Return a mention's words with their case and accents, as word spaces want them."""
    text = clean(mention)
    return [text[word.start : word.end] for word in split_words(text)]


def suppress_variants(options: Sequence[Scored], limit: int) -> list[Scored]:
    """Word-level NMS (algorithm 1): keep the best word of each stem, up to `limit` words."""
    stemmer = snowballstemmer.stemmer("english")
    kept: dict[str, Scored] = {}
    for word, score in sorted(options, key=lambda option: -option[1]):
        if len(kept) < limit:
            kept.setdefault(stemmer.stemWord(word.lower()), (word, score))
    return list(kept.values())


def best_combinations(options: Sequence[Sequence[Scored]], count: int) -> list[Pivot]:
    """Return the combinations of one option a word that have the highest mean score.

    A best combination starts with one of the `count` best beginnings, so keeping just those
    after each word is exact.
    """
    beam: list[tuple[tuple[str, ...], float]] = [((), 0.0)]
    for choices in options:
        longer = [
            ((*words, word), total + score) for words, total in beam for word, score in choices
        ]
        beam = heapq.nlargest(count, longer, key=lambda beginning: beginning[1])
    return [Pivot(words, total / len(options)) for words, total in beam] if options else []


def pivot_query(pivots: Sequence[Pivot]) -> Query:
    """Equation 6: Sim(q, m) times BM25(q, e), a name keeping its best pivot's score."""
    sums = [
        Sum(tuple(Term(form) for word in words for form in search_words(word)), similarity)
        for words, similarity in pivots
    ]
    fitting = np.cumsum([len(query.clauses) for query in sums]) <= MAX_TERMS
    return Max(tuple(sums[: fitting.sum()]))


def rank_hits(index: Index, hits: Hits, top: int) -> Ranking:
    entities = index.catalogue.name_entities[hits.names]
    # The engine's order stands: it has already settled ties the same way on both engines.
    best = best_of_each_entity(entities, hits.names, -np.arange(len(entities)))[:top]
    return Ranking(entities[best], hits.names[best], hits.scores[best].astype(np.float64))


def names_to_fetch(top: int) -> int:
    """An entity's aliases take up several hits."""
    return min(2 * top + 100, MAX_TOP)


def search_pivots(
    index: Index, pivots: Sequence[Sequence[Pivot]], top: int, types: Sequence[str]
) -> list[Ranking]:
    """Rank the entities for each mention's pivots."""
    keys = index.catalogue.of_types(types)[0] if types else []
    hits = index.snapshot.search([pivot_query(own) for own in pivots], names_to_fetch(top), keys)
    index.catalogue.expect_names((own.names for own in hits), with_words=False)
    return [rank_hits(index, own, top) for own in hits]


class PaperMethod:
    def __init__(self, index: Index, space: WordSpace, settings: PaperSettings) -> None:
        self._index, self._space, self._settings = index, space, settings

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        pivots = self.pivots([request.mention for request in requests])
        rankings = search_pivots(self._index, pivots, top, types)
        if explain:
            return [
                self._explained(*parts) for parts in zip(requests, pivots, rankings, strict=True)
            ]
        return rankings

    def pivots(self, mentions: Sequence[str]) -> list[list[Pivot]]:
        """Return each mention's plausible English mentions, best first."""
        words = [written_words(mention) for mention in mentions]
        distinct = list(dict.fromkeys(word for own in words for word in own))
        neighbours = self._space.neighbours(distinct, self._settings.neighbours)
        options = {
            word: self._options(word, near) for word, near in zip(distinct, neighbours, strict=True)
        }
        return [
            best_combinations([options[word] for word in own], self._settings.pivots)
            if own
            else [Pivot((clean(text),), 1.0)]
            for text, own in zip(mentions, words, strict=True)
        ]

    def _options(self, word: str, neighbours: list[Scored]) -> list[Scored]:
        if not neighbours:
            return [(word, 1.0)]
        limit = self._settings.words
        kept = (
            suppress_variants(neighbours, limit)
            if self._settings.nms
            else list(islice(neighbours, limit))
        )
        chances = softmax([score for _, score in kept]).tolist()
        return [(english, chance) for (english, _), chance in zip(kept, chances, strict=True)]

    def _explained(self, request: Request, pivots: list[Pivot], ranking: Ranking) -> Ranking:
        depth = min(20 * len(ranking.names) + 1000, MAX_TOP)
        alone = self._index.snapshot.search([pivot_query([pivot]) for pivot in pivots], depth)
        reasons: dict[int, tuple[float, dict[str, Any]]] = {}
        for (words, similarity), hits in zip(pivots, alone, strict=True):
            for name, score in zip(hits.names.tolist(), hits.scores.tolist(), strict=True):
                if score > reasons.get(name, (0.0,))[0]:
                    parts = {
                        "similarity": round(similarity, 4),
                        "BM25": round(score / similarity, 3),
                    }
                    reasons[name] = score, {"pivot": " ".join(words)} | parts
        shown = [pivot.shown(request.mention, "CSLS") for pivot in pivots]
        rows = [reasons.get(name, (0.0, {}))[1] for name in ranking.names.tolist()]
        return ranking._replace(pivots=shown, reasons=rows)
