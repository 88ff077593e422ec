"""Where a name has more bearers than can be judged closely, its context picks those to judge."""

from functools import lru_cache

import numpy as np

from pivotlink.indexer.catalogue.catalogue import REMOVED_KIND, Catalogue
from pivotlink.linker.fields.texts import Encode
from pivotlink.linker.options import CANDIDATES
from pivotlink.retriever.results import Ranking, Selection
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import search_words, without_qualifier

_MOST_READ, _MOST_ENCODED, _CHARS = 50_000, 1000, 300
_EACH_WAY = CANDIDATES // 3


class Namesakes:
    def __init__(self, catalogue: Catalogue, encode: Encode) -> None:
        self._catalogue, self._encode = catalogue, encode
        self._studied = lru_cache(maxsize=16)(self._study)

    def shortlist(self, context: str, first: Ranking, limit: Selection | None) -> Selection | None:
        """Return the entities for a second search, unless the `first` had room for all of them."""
        if len(first.entities) < CANDIDATES:
            return None
        (name,) = self._catalogue.texts(first.names[:1])
        words = tuple(search_words(without_qualifier(name)))
        if len(self._catalogue.exact_names(words)) <= CANDIDATES:
            return None
        entities, holders, vectors = self._studied(words)
        rows = np.arange(len(entities))
        rows = rows if limit is None else rows[among(entities, limit.entities)]
        if len(rows) <= CANDIDATES or not holders:
            return None
        shared = np.zeros(len(entities))
        for word in sorted(holders.keys() & search_words(context)):
            shared[holders[word]] += np.log(len(entities) / len(holders[word]))
        chosen = [first.entities[:_EACH_WAY]]
        meaning = [] if vectors is None else [vectors @ self._encode([context[:_CHARS]])[0]]
        for scores in (shared, *meaning):
            chosen.append(entities[rows[np.argsort(-scores[rows], kind="stable")[:_EACH_WAY]]])
        return Selection(np.unique(np.concatenate(chosen).astype(np.int64)))

    def _study(
        self, name: tuple[str, ...]
    ) -> tuple[np.ndarray, dict[str, list[int]], np.ndarray | None]:
        """Return the bearers, those who have each word, and their vectors if they are few."""
        catalogue = self._catalogue
        entities = np.unique(catalogue.name_entities[catalogue.exact_names(name)[:_MOST_READ]])
        entities = entities[catalogue.kinds[entities] != REMOVED_KIND]
        about = zip(catalogue.field("label", entities), catalogue.about(entities), strict=True)
        texts = [
            f"{label.removeprefix(without_qualifier(label))} {text or ''}".strip()[:_CHARS]
            for label, text in about
        ]
        holders: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            for word in set(search_words(text)):
                holders.setdefault(word, []).append(row)
        return entities, holders, self._encode(texts) if len(texts) <= _MOST_ENCODED else None
