"""WikiME's answers as links to a catalogue."""

from collections.abc import Sequence

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.type_keys import keys_of_each
from pivotlink.linker.documents import Document
from pivotlink.linker.mentions import Link
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.types import implied_type
from pivotlink.linker.wikime.entities import ABSENT, TitleEntities
from pivotlink.linker.wikime.model import Answer, WikiME
from pivotlink.retriever.results import Ranking
from pivotlink.textio.errors import PivotlinkError

_TITLES_TO_RECOGNISE = 10_000


class WikiMELinker:
    def __init__(self, catalogue: Catalogue, model: WikiME) -> None:
        self._catalogue, self._model = catalogue, model
        self._entities = TitleEntities(catalogue, model.anchors)
        commonest = np.arange(min(len(model.anchors), _TITLES_TO_RECOGNISE))
        if (self._entities.of([commonest])[0] == ABSENT).all():
            raise PivotlinkError(
                "WikiME links to Wikipedia's pages, and this index has none of its commonest; "
                "index an English dump, or a catalogue whose ids are DBpedia's IRIs"
            )

    def link(
        self, documents: Sequence[Document], options: LinkOptions, depth: int = 0
    ) -> list[list[Link]]:
        """WikiME ranks all the titles that an anchor links to, whatever the `depth`."""
        allowed = self._catalogue.of_types(options.types)[1] if options.types else None
        answers = [self._model.wikify(one.text, one.spans) for one in documents]
        entities = iter(self._entities.of([answer.titles for own in answers for answer in own]))
        return [[self._link(one, next(entities), allowed) for one in own] for own in answers]

    def _link(self, answer: Answer, entities: np.ndarray, allowed: np.ndarray | None) -> Link:
        """The chance of a title that the catalogue lacks goes to NIL."""
        kept = entities != ABSENT
        if allowed is not None:
            kept &= allowed[entities]
        order = np.argsort(-answer.chances[:-1], kind="stable")
        order = order[kept[order]]
        entities, chances = entities[order], answer.chances[order]
        names = self._catalogue.labels_of(entities)
        ranking = Ranking(entities, names, chances, chance_of_none=max(1 - chances.sum(), 0))
        likely = entities[:1][chances[:1] >= 0.5]
        keys = keys_of_each(self._catalogue.field("types", likely))
        return Link(answer.span, ranking, implied_type(keys[0] if keys else ()) or "MISC")
