"""Links names that have no context: by the retriever alone, so their confidence is its own."""

from collections.abc import Sequence

import numpy as np

from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.catalogue.type_keys import keys_of_each
from pivotlink.linker.documents import Name
from pivotlink.linker.mentions import Link
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.profiles import TypeGuesser
from pivotlink.linker.types import TYPES, implied_type
from pivotlink.retriever.results import Ranking, Request, Selection
from pivotlink.retriever.retriever import Retriever

_LIKELY = 0.5
_AT_ONCE = 4096


class NameLinker:
    def __init__(self, retriever: Retriever) -> None:
        self._retriever, self._catalogue = retriever, retriever.index.catalogue
        self._guesser = TypeGuesser(retriever.index)

    def link(
        self,
        names: Sequence[Name],
        selections: Sequence[Selection | None],
        options: LinkOptions,
        depth: int,
    ) -> list[Link]:
        # In parts, so that the names' vectors are still remembered when their types are guessed.
        parts = [slice(at, at + _AT_ONCE) for at in range(0, len(names), _AT_ONCE)]
        return [
            link
            for part in parts
            for link in self._link(names[part], selections[part], options, depth)
        ]

    def _link(
        self,
        names: Sequence[Name],
        selections: Sequence[Selection | None],
        options: LinkOptions,
        depth: int,
    ) -> list[Link]:
        requests = [
            Request(name.text, name.lang, not options.classes, among=among)
            for name, among in zip(names, selections, strict=True)
        ]
        rankings = self._retriever.rank(requests, depth, "default", options.types, options.explain)
        kinds = self._kinds(names, rankings)
        return [
            Link((0, len(name.text)), ranking, kinds.get(row, "MISC"))
            for row, (name, ranking) in enumerate(zip(names, rankings, strict=True))
        ]

    def _kinds(self, names: Sequence[Name], rankings: Sequence[Ranking]) -> dict[int, str]:
        """The catalogue's type for a likely entity, or else what the name looks like."""
        found = {row: one for row, one in enumerate(rankings) if len(one.entities)}
        if not found:
            return {}
        entities = np.array([ranking.entities[0] for ranking in found.values()])
        types = keys_of_each(self._catalogue.field("types", entities))
        own = self._retriever.methods.default.name_meanings([names[row].text for row in found])
        labels = self._retriever.index.vectors.meanings_of(self._catalogue.labels_of(entities))
        is_likely = np.array([ranking.scores[0] >= _LIKELY for ranking in found.values()])
        looks = unit(unit(own + unit(labels) * is_likely[:, None]) - self._guesser.centre)
        guesses = self._guesser.logits(looks, np.zeros_like(looks))
        kinds = {}
        for row, keys, likely, guess in zip(found, types, is_likely, guesses, strict=True):
            if stated := likely and implied_type(keys):
                kinds[row] = stated
            elif guess.any() and any(map(str.isalpha, names[row].text)):
                kinds[row] = TYPES[guess.argmax()]
        return kinds
