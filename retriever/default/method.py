"""The default method: gather names cheaply, narrow them to a few dozen, and decide among those."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.retriever.default.deciding import Decider
from pivotlink.retriever.default.evidence import Evidence, evidence_of
from pivotlink.retriever.default.explaining import shown_pivots
from pivotlink.retriever.default.figures import figure_log_odds, has_figures
from pivotlink.retriever.default.gathering import USUAL, Effort, Gathered, deep_effort, gather
from pivotlink.retriever.default.narrowing import Narrower, describe, finalists, with_twins
from pivotlink.retriever.default.opposites import Opposites
from pivotlink.retriever.default.reading import MentionReader, ReadMention
from pivotlink.retriever.default.scope import BYSTANDERS, Scope, Scopes, permitted
from pivotlink.retriever.default.told import LEAD, are_listed, with_what_was_told
from pivotlink.retriever.default.units import AnalysedMention
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vectors import Near
from pivotlink.retriever.results import NOTHING, Ranking, Request, Selection, best_of_each_entity
from pivotlink.textio.arrays import among

# Beyond this many candidates, a second and deeper search finds the rest.
_MOST_WITHOUT_DEEPER = 50
# All that the names which were not finalists can have together.
_CHANCE_OF_THE_REST = 1e-5


class _Narrowed(NamedTuple):
    gathered: Gathered
    described: np.ndarray
    scores: np.ndarray


class DefaultMethod:
    """A score is the chance that the entity is the one meant; what is left of 1 is for none.

    It depends neither on the other mentions of a batch nor on how many candidates are asked for.
    """

    def __init__(self, index: Index, lexicons: Sequence[Lexicon], space: WordSpace | None) -> None:
        self._index, self._catalogue, self._lexicons = index, index.catalogue, lexicons
        self._reader, self._scopes = MentionReader(index, lexicons, space), Scopes(index)
        self._narrower, self._decider = Narrower(), Decider()
        self._opposites = Opposites(index.catalogue)
        self._most_prominence = index.catalogue.outline.most_prominence

    def word_meanings(self, words: list[str]) -> dict[str, Near]:
        """Return each word's vector and its nearest catalogue words."""
        nearest = self._index.vectors.nearest_words(self._reader.meanings(words), 8)
        return dict(zip(words, nearest, strict=True))

    def name_meanings(self, names: Sequence[str]) -> np.ndarray:
        """Return the vectors that these mentions are searched by."""
        return self._reader.meanings([self._reader.analyse(name).text for name in names])

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        mentions = [self._reader.analyse(request.mention) for request in requests]
        rankings = [
            NOTHING if mention.units else self._rank_symbols(request, mention, top, types)
            for request, mention in zip(requests, mentions, strict=True)
        ]
        if not (rows := [row for row, mention in enumerate(mentions) if mention.units]):
            return rankings
        read = self._reader.read([requests[row] for row in rows], [mentions[row] for row in rows])
        groups: dict[Selection | None, dict[int, ReadMention]] = defaultdict(dict)
        for row, one in zip(rows, read, strict=True):
            groups[one.request.among][row] = one
        for selection, group in groups.items():
            ranked = self._rank_among(selection, list(group.values()), top, types, explain)
            for row, ranking in zip(group, ranked, strict=True):
                rankings[row] = ranking
        return rankings

    def _rank_among(
        self,
        selection: Selection | None,
        read: list[ReadMention],
        top: int,
        types: Sequence[str],
        explain: bool,
    ) -> list[Ranking]:
        """Being the only one left must not make a name likely, so a few are judged among others."""
        if selection is None or len(selection.entities) >= BYSTANDERS:
            return self._rank_in(self._scopes.of(tuple(types), selection), read, top, explain)
        wider = self._scopes.with_bystanders(selection)
        read = [one._replace(request=one.request._replace(among=wider)) for one in read]
        scope, rankings = self._scopes.of(tuple(types), wider), []
        for ranking in self._rank_in(scope, read, _MOST_WITHOUT_DEEPER, explain):
            is_wanted = among(ranking.entities, selection.entities)
            total = ranking.scores[is_wanted].sum() + ranking.chance_of_none
            kept = ranking.reordered(np.flatnonzero(is_wanted)[:top], ranking.scores / total)
            rankings.append(kept._replace(chance_of_none=ranking.chance_of_none / total))
        return rankings

    def _rank_in(
        self, scope: Scope, read: list[ReadMention], top: int, explain: bool
    ) -> list[Ranking]:
        narrowed = self._narrowed(scope, read, USUAL)
        kept, studied = {}, {}
        for row, (found, described, scores) in enumerate(narrowed):
            if len(found.names):
                entities = self._catalogue.name_entities[found.names]
                kept[row] = own = finalists(entities, scores, scope.size)
                studied[row] = evidence_of(
                    self._index, found.read, found.names[own], described[own]
                )
        found_exactly = (one.gathered.names[one.gathered.exact] for one in narrowed)
        chosen = (narrowed[row].gathered.names[own] for row, own in kept.items())
        self._catalogue.expect_texts(chain(found_exactly, chosen))
        logits = self._decider.logits([evidence for evidence, _ in studied.values()])
        rankings = [NOTHING] * len(read)
        for row, own in zip(studied, logits, strict=True):
            ranking = self._decided(narrowed[row], kept[row], own, *studied[row], explain)
            # One at a time, since a deep search takes much memory.
            if top > _MOST_WITHOUT_DEEPER and scope.size > len(narrowed[row].scores):
                [narrowed[row]] = self._narrowed(scope, [read[row]], deep_effort(max(top, 300)))
            rankings[row] = self._with_the_rest(ranking, narrowed[row], top)
        return rankings

    def _narrowed(self, scope: Scope, read: list[ReadMention], effort: Effort) -> list[_Narrowed]:
        gathered = gather(self._index, read, scope, effort)
        tables = [describe(self._catalogue, self._most_prominence, found) for found in gathered]
        return list(map(_Narrowed, gathered, tables, self._narrower.scores(tables)))

    def _decided(
        self,
        narrowed: _Narrowed,
        kept: np.ndarray,
        logits: np.ndarray,
        evidence: Evidence,
        words: np.ndarray,
        explain: bool,
    ) -> Ranking:
        found = narrowed.gathered
        places, sources = with_twins(self._catalogue, found, narrowed.described, kept)
        opposed = self._opposites.log_odds(found.read, evidence, words)[sources]
        read, names = found.read, found.names[places]
        if has_figures(read.request.mention):
            opposed += figure_log_odds(read.request.mention, self._catalogue.texts(names))
        logits = logits[sources] + opposed
        told = with_what_was_told(
            self._catalogue, self._lexicons, read, names, logits, found.exact[places]
        )
        entities = self._catalogue.name_entities[names]
        best = best_of_each_entity(entities, names, told)
        chances = softmax(np.append(told[best], 0))
        ranking = Ranking(entities[best], names[best], chances[:-1], (), (), chances[-1])
        if not explain:
            return ranking
        parts = {key: own[sources] for key, own in self._decider.reasons(evidence).items()}
        parts["word by word"] += opposed
        parts["as you listed it"] = told - logits
        rounded = {reason: values.round(2).tolist() for reason, values in parts.items()}
        reasons = [{key: own[row] for key, own in rounded.items() if own[row]} for row in best]
        texts = self._catalogue.word_texts(words)
        pivots = shown_pivots(read.mention.units, texts, *self._decider.pivots(evidence))
        return ranking._replace(pivots=pivots, reasons=reasons)

    def _with_the_rest(self, ranking: Ranking, narrowed: _Narrowed, top: int) -> Ranking:
        """Fill up to `top` in narrowing's order, with chances too small to count."""
        if (wanted := top - len(ranking.entities)) <= 0:
            return ranking.first(top)
        entities = self._catalogue.name_entities[narrowed.gathered.names]
        rest = best_of_each_entity(entities, narrowed.gathered.names, narrowed.scores)
        rest = rest[~np.isin(entities[rest], ranking.entities)]
        if not len(rest):
            return ranking
        chances = softmax(narrowed.scores[rest]) * min(ranking.scores[-1], _CHANCE_OF_THE_REST)
        rest = rest[:wanted]
        return ranking._replace(
            entities=np.append(ranking.entities, entities[rest]),
            names=np.append(ranking.names, narrowed.gathered.names[rest]),
            scores=np.append(ranking.scores, chances[:wanted]),
            reasons=ranking.reasons and [*ranking.reasons, *({} for _ in rest)],
        )

    def _rank_symbols(
        self, request: Request, mention: AnalysedMention, top: int, types: Sequence[str]
    ) -> Ranking:
        """A mention with no units can only be a name spelled just like it."""
        catalogue = self._catalogue
        allowed = catalogue.of_types(types)[1] if types else None
        names = permitted(catalogue, catalogue.exact_names(mention.forms), request, allowed)
        if not len(names):
            return NOTHING
        entities = catalogue.name_entities[names]
        best = best_of_each_entity(entities, names, np.zeros(len(names)))
        lead = LEAD * are_listed(catalogue, names)
        chances = softmax([*[lead] * len(best), 0])
        ranking = Ranking(entities[best], names[best], chances[:-1], chance_of_none=chances[-1])
        return ranking.first(top)
