"""From documents to links."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from pivotlink.linker import spotting
from pivotlink.linker.bert.reranking import Reranker, rerank
from pivotlink.linker.coreference import antecedents
from pivotlink.linker.documents import Document
from pivotlink.linker.features import FeatureExtractor, Features
from pivotlink.linker.mentions import Link, TextMention, make_mention
from pivotlink.linker.options import CANDIDATES, LinkOptions
from pivotlink.linker.profiles import Profiles
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.reading import ReadDocument, Reader
from pivotlink.linker.types import TYPES
from pivotlink.retriever.results import Ranking, Request
from pivotlink.retriever.retriever import Retriever


class DocumentLinker:
    def __init__(
        self, retriever: Retriever, ranker: Ranker, reranker: Reranker | None = None
    ) -> None:
        self.retriever, self.ranker, self._reranker = retriever, ranker, reranker
        self.catalogue = retriever.index.catalogue
        self.reader = Reader(retriever)
        self.profiles = Profiles(retriever.index)
        self.extractor = FeatureExtractor(retriever.index, self.profiles)

    def link(
        self, documents: Sequence[Document], options: LinkOptions, depth: int = CANDIDATES
    ) -> list[list[Link]]:
        """Link each document, choosing among `depth` candidates for each mention."""
        with self.retriever.single_threaded():
            read = self.reader.read(documents)
            chosen = list(map(self._chosen_spans, read, self.mentions(read, options, depth)))
            self.profiles.expect([mention.ranking for own in chosen for mention in own])
            links = [
                self._link_document(one, mentions, options.explain)
                for one, mentions in zip(read, chosen, strict=True)
            ]
        if self._reranker is None:
            return links
        return [
            rerank(self._reranker, self.catalogue, *pair) for pair in zip(read, links, strict=True)
        ]

    def mentions(
        self, read: Sequence[ReadDocument], options: LinkOptions, depth: int = CANDIDATES
    ) -> list[list[TextMention]]:
        """Return each document's given or proposed spans, with their candidates."""
        spans = [
            spotting.propose(one, self.catalogue)
            if one.document.spans is None
            else one.document.spans
            for one in read
        ]
        requests = [
            Request(text[start:end], lang, not options.classes, without, among)
            for (text, lang, _, hidden, among), own in zip(
                (one.document for one in read), spans, strict=True
            )
            for (start, end), without in zip(own, hidden or [-1] * len(own), strict=True)
        ]
        rankings = iter(
            self.retriever.rank(requests, depth, "default", options.types, options.explain)
        )
        return [
            [make_mention(one, *pair) for pair in zip(own, islice(rankings, len(own)), strict=True)]
            for one, own in zip(read, spans, strict=True)
        ]

    def _chosen_spans(self, read: ReadDocument, mentions: list[TextMention]) -> list[TextMention]:
        if read.document.spans is not None:
            return mentions
        features = spotting.span_features(read, mentions, self.catalogue)
        return spotting.choose(mentions, features @ self.ranker.span)

    def followers(
        self, read: ReadDocument, mentions: list[TextMention], features: list[Features]
    ) -> dict[int, int]:
        """Map the short forms among the mentions to the mentions that they stand for."""
        return antecedents(self.reader, read, mentions, self._link_each(mentions, features))

    def _link_document(
        self, read: ReadDocument, mentions: list[TextMention], explain: bool
    ) -> list[Link]:
        links = self._link_each(mentions, self.extractor.of_document(read, mentions), explain)
        followed = antecedents(self.reader, read, mentions, links)
        return [
            links[followed.get(row, row)]._replace(span=link.span) for row, link in enumerate(links)
        ]

    def _link_each(
        self, mentions: list[TextMention], features: list[Features], explain: bool = False
    ) -> list[Link]:
        rankings = [
            self._in_context(*pair, explain) for pair in zip(mentions, features, strict=True)
        ]
        return [
            Link(mention.span, ranking, self._kind(mention, ranking))
            for mention, ranking in zip(mentions, rankings, strict=True)
        ]

    def _in_context(self, mention: TextMention, features: Features, explain: bool) -> Ranking:
        ranking, chances = mention.ranking, self.ranker.chances(features)
        if explain:
            reasons = [
                own | self.ranker.explain(features, row) for row, own in enumerate(ranking.reasons)
            ]
            ranking = ranking._replace(reasons=reasons)
        order = np.argsort(-chances[:-1].astype(np.float32), kind="stable")
        return ranking.reordered(order, chances)._replace(chance_of_none=chances[-1])

    def _kind(self, mention: TextMention, ranking: Ranking) -> str:
        """The catalogue's type for a likely entity; else its description's and the context's."""
        if mention.run[0] == mention.run[1] or not len(ranking.entities):
            return "MISC"  # any name has some candidate, however poor
        entity, chance = int(ranking.entities[0]), ranking.scores[0]
        profile = self.profiles.of([entity])[entity]
        if profile.stated_type and chance >= 0.5:
            return profile.stated_type
        return TYPES[int((mention.types + chance * profile.types).argmax())]
