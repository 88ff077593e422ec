"""From English titles to the entities of one catalogue, which has them by DBpedia IRI."""

from collections.abc import Sequence

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.sources.iris import page_iri
from pivotlink.linker.wikime.anchors import Anchors

ABSENT, _NOT_ASKED = -1, -2


class TitleEntities:
    def __init__(self, catalogue: Catalogue, anchors: Anchors) -> None:
        self._catalogue, self._anchors = catalogue, anchors
        self._entities = np.full(len(anchors), _NOT_ASKED, np.int32)

    def of(self, lists: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the entity of each title of each list, or ABSENT."""
        titles = np.unique(np.concatenate([np.empty(0, np.int64), *lists]))
        if len(new := titles[self._entities[titles] == _NOT_ASKED]):
            ids = list(map(page_iri, self._anchors.titles(new)))
            found = self._catalogue.find_entities(ids)
            self._entities[new] = [found.get(id_, ABSENT) for id_ in ids]
        return [self._entities[own].astype(np.int64) for own in lists]
