"""TRANS: each word takes its likeliest translation, and the result is looked up or searched."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from pivotlink.alignment.lexicon.lexicon import Lexicon, for_language
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.paper import Pivot, search_pivots
from pivotlink.retriever.results import Ranking, Request, best_of_each_entity
from pivotlink.textio.tokens import search_words

_Wordings = list[tuple[str, ...]]
_Find = Callable[[Index, _Wordings, int, Sequence[str]], list[Ranking]]


def translate_word(word: str, lexicons: Sequence[Lexicon]) -> tuple[str, ...]:
    """Return a folded word's likeliest English wording, or the word if no lexicon has it."""
    shares: dict[tuple[str, ...], float] = defaultdict(float)
    for lexicon in lexicons:
        for wording, share in lexicon.translate(word):
            shares[wording] += share
    return max(shares, key=shares.__getitem__, default=(word,))


class Trans:
    """`find` is `match_exactly` or `search_by_bm25`."""

    def __init__(self, index: Index, lexicons: Sequence[Lexicon], find: _Find) -> None:
        self._index, self._lexicons, self._find = index, lexicons, find

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        translations = [self._translate(request) for request in requests]
        rankings = self._find(self._index, translations, top, types)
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


def match_exactly(
    index: Index, translations: _Wordings, top: int, types: Sequence[str]
) -> list[Ranking]:
    """Find the entities that have the translation as a label or alias, the best known first."""
    catalogue = index.catalogue
    allowed = catalogue.of_types(types)[1] if types else None
    catalogue.expect_wordings(translations)
    catalogue.expect_names(map(catalogue.exact_names, translations), with_words=False)
    rankings = []
    for words in translations:
        names = catalogue.exact_names(words).astype(np.int64)
        if allowed is not None:
            names = names[allowed[catalogue.name_entities[names]]]
        entities, scores = catalogue.name_entities[names], np.ones(len(names))
        best = best_of_each_entity(entities, np.arange(len(names)), scores)[:top]
        rankings.append(Ranking(entities[best], names[best], scores[best]))
    return rankings


def search_by_bm25(
    index: Index, translations: _Wordings, top: int, types: Sequence[str]
) -> list[Ranking]:
    return search_pivots(index, [[Pivot(words, 1.0)] for words in translations], top, types)
