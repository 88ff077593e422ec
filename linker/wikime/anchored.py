"""A Wikipedia's anchors in the default method: as translations, and as counts of what is meant."""

from collections.abc import Sequence

import numpy as np

from pivotlink.alignment.lexicon.lexicon import Lexicon, for_language
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.linker.wikime.entities import ABSENT, TitleEntities
from pivotlink.linker.wikime.model import open_anchors
from pivotlink.retriever.default.scope import permitted
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.methods import MethodChoice
from pivotlink.retriever.results import Ranking, Request
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.files import FilePath
from pivotlink.textio.tokens import search_words

# The default method's own opinion weighs as much as this many links.
_OWN_WEIGHT = 1.0
# Deep enough that an anchor's titles keep what the default method gave them.
_LEAST_DEPTH = 24


class AnchorLexicon(Lexicon):
    """Translates an anchor text into the titles that it links to, by their shares of its links."""

    def __init__(self, folder: FilePath) -> None:
        self.anchors, language = open_anchors(folder)
        super().__init__((), language)

    def translate(self, form: str) -> list[tuple[tuple[str, ...], float]]:
        found = self.anchors.of_mention(form)
        titles = self.anchors.titles(found.numbers) if found.links else []
        return [
            (tuple(search_words(title)), share)
            for title, share in zip(titles, found.given_mention.tolist(), strict=True)
        ]


class AnchoredRetriever(Retriever):
    """Where a mention is an anchor text, its links vote beside the default method."""

    def __init__(
        self, index: Index, lexicons: Sequence[Lexicon] = (), space: AlignedSpace | None = None
    ) -> None:
        super().__init__(index, lexicons, space)
        self._lexicons = lexicons
        self._entities = {
            lexicon: TitleEntities(index.catalogue, lexicon.anchors)
            for lexicon in lexicons
            if isinstance(lexicon, AnchorLexicon)
        }

    def rank(
        self,
        requests: Sequence[Request],
        top: int,
        method: MethodChoice = "default",
        types: Sequence[str] = (),
        explain: bool = False,
    ) -> list[Ranking]:
        if method != "default" or top < 1:
            return super().rank(requests, top, method, types, explain)
        rankings = super().rank(requests, max(top, _LEAST_DEPTH), method, types, explain)
        allowed = self.index.catalogue.of_types(types)[1] if types else None
        return [
            self._voted(ranking, *self._votes(request, found, allowed), explain).first(top)
            for request, ranking, found in zip(
                requests, rankings, self._links(requests), strict=True
            )
        ]

    def _links(self, requests: Sequence[Request]) -> list[list[tuple[int, float]]]:
        """Return the entities that each mention links to, with how often."""
        links: list[list[tuple[int, float]]] = [[] for _ in requests]
        forms = ["".join(search_words(request.mention)) for request in requests]
        for lexicon, entities in self._entities.items():
            found = {
                row: lexicon.anchors.of_mention(forms[row])
                for row, request in enumerate(requests)
                if lexicon in for_language(self._lexicons, request.lang)
            }
            numbered = entities.of([titles.numbers for titles in found.values()])
            for (row, titles), own in zip(found.items(), numbered, strict=True):
                counts = titles.given_mention * titles.links
                links[row] += zip(own.tolist(), counts.tolist(), strict=True)
                links[row].append((ABSENT, titles.links - counts.sum()))
        return links

    def _votes(
        self, request: Request, links: list[tuple[int, float]], allowed: np.ndarray | None
    ) -> tuple[dict[int, float], float]:
        """Links that name no entity of ours say nothing, and add to the default method's weight."""
        catalogue = self.index.catalogue
        votes: dict[int, float] = {}
        weight = _OWN_WEIGHT
        for entity, count in links:
            if entity == ABSENT:
                weight += count
            elif len(
                permitted(catalogue, catalogue.labels_of(np.array([entity])), request, allowed)
            ):
                votes[entity] = votes.get(entity, 0) + count
        return votes, weight

    def _voted(
        self, ranking: Ranking, votes: dict[int, float], weight: float, explain: bool
    ) -> Ranking:
        if not votes:
            return ranking
        new = np.setdiff1d(list(votes), ranking.entities)
        entities = np.concatenate([ranking.entities, new])
        counts = np.array([votes.get(entity, 0) for entity in entities.tolist()])
        total = weight + counts.sum()
        scores = (counts + weight * np.pad(ranking.scores, (0, len(new)))) / total
        reasons = [
            own | ({"anchor links": round(count)} if count else {})
            for own, count in zip([*ranking.reasons, *[{}] * len(new)], counts, strict=False)
        ]
        names = np.concatenate([ranking.names, self.index.catalogue.labels_of(new)])
        none = ranking.chance_of_none * weight / total
        merged = Ranking(entities, names, scores, ranking.pivots, reasons if explain else (), none)
        return merged.reordered(np.argsort(-scores, kind="stable"), scores)
