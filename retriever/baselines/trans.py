"""TRANS: each word takes its likeliest translation, and the result is looked up or searched."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pivotlink.alignment.lexicon.lexicon import Lexicon, for_language
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.paper import Pivot, search_pivots
from pivotlink.retriever.results import Ranking, Request, best_of_each_entity
from pivotlink.textio.tokens import search_words


def translate_word(word: str, lexicons: Sequence[Lexicon]) -> tuple[str, ...]:
    """Return a folded word's likeliest English wording, or the word if no lexicon has it."""
    shares: dict[tuple[str, ...], float] = defaultdict(float)
    for lexicon in lexicons:
        for wording, share in lexicon.translate(word):
            shares[wording] += share
    return max(shares, key=shares.__getitem__, default=(word,))


class _Trans:
    def __init__(self, index: Index, lexicons: Sequence[Lexicon]) -> None:
        self._index, self._lexicons = index, lexicons

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        translations = [self._translate(request) for request in requests]
        rankings = self._find(translations, top, types)
        if not explain:
            return rankings
        return [
            ranking._replace(pivots=[Pivot(words, 1.0).shown(request.mention, "dictionary")])
            if words
            else ranking
            for request, words, ranking in zip(requests, translations, rankings, strict=True)
        ]

    def _translate(self, request: Request) -> tuple[str, ...]:
        lexicons = for_language(self._lexicons, request.lang)
        words = search_words(request.mention)
        return tuple(english for word in words for english in translate_word(word, lexicons))

    def _find(
        self, translations: list[tuple[str, ...]], top: int, types: Sequence[str]
    ) -> list[Ranking]:
        raise NotImplementedError


class TransMatch(_Trans):
    """Finds the entities that have the translation as a label or alias, the best known first."""

    def _find(
        self, translations: list[tuple[str, ...]], top: int, types: Sequence[str]
    ) -> list[Ranking]:
        catalogue = self._index.catalogue
        allowed = catalogue.of_types(types)[1] if types else None
        rankings = []
        for words in translations:
            names = catalogue.exact_names(words).astype(np.int64)
            if allowed is not None:
                names = names[allowed[catalogue.name_entities[names]]]
            entities, scores = catalogue.name_entities[names], np.ones(len(names))
            best = best_of_each_entity(entities, np.arange(len(names)), scores)[:top]
            rankings.append(Ranking(entities[best], names[best], scores[best]))
        return rankings


class TransSearch(_Trans):
    """Searches for the translation by BM25."""

    def _find(
        self, translations: list[tuple[str, ...]], top: int, types: Sequence[str]
    ) -> list[Ranking]:
        pivots = [[Pivot(words, 1.0)] for words in translations]
        return search_pivots(self._index, pivots, top, types)
