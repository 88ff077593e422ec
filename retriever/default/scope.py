"""Which names a request may find."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.catalogue.catalogue import ENTITY_KIND, REMOVED_KIND, Catalogue
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vectors import Vectors
from pivotlink.retriever.results import Request, Selection
from pivotlink.textio.arrays import among

# Up to this many names are compared with every mention, which is exact and needs no filter.
MOST_COMPARED = 40_000
_MOST_REMEMBERED = 250_000
BYSTANDERS = 24


class Scope(NamedTuple):
    """The names that some types and a selection leave. `vectors` has them if they are few.

    `names` is empty if they are a whole large catalogue.
    """

    size: int
    type_keys: Sequence[str]
    allowed: np.ndarray | None  # for each entity
    names: np.ndarray
    vectors: Vectors | None


class Scopes:
    def __init__(self, index: Index) -> None:
        self._catalogue, self._vectors = index.catalogue, index.vectors
        remembered: LRUCache = LRUCache(_MOST_REMEMBERED, _weight)
        self.of = cached(remembered, lock=threading.Lock())(self._make)

    def with_bystanders(self, selection: Selection) -> Selection:
        """Add some entities from all over the catalogue."""
        last = len(self._catalogue.kinds) - 1
        others = np.linspace(0, last, BYSTANDERS).round().astype(np.int64)
        return Selection(np.union1d(selection.entities, others))

    def _make(self, types: tuple[str, ...], selection: Selection | None) -> Scope:
        catalogue = self._catalogue
        keys, allowed = catalogue.of_types(types) if types else ([], None)
        if selection is not None:
            entities = selection.entities
            entities = entities if allowed is None else entities[allowed[entities]]
        elif allowed is not None:
            entities = np.flatnonzero(allowed)
        elif (size := len(catalogue.name_entities)) <= MOST_COMPARED:
            entities = np.arange(len(catalogue.kinds))
        else:
            return Scope(size, keys, allowed, np.empty(0, np.int64), None)
        names, vectors = catalogue.names_of(catalogue.present(entities)), None
        if len(names) <= MOST_COMPARED:
            vectors = Vectors(*map(unit, self._vectors.of_names(names)))
        return Scope(len(names), keys, allowed, names, vectors)


def _weight(scope: Scope) -> int:
    """Count in names with vectors. A number alone takes a two-hundredth of the room."""
    return len(scope.names) // (200 if scope.vectors is None else 1) + 2000


def permitted(
    catalogue: Catalogue, names: np.ndarray, request: Request, allowed: np.ndarray | None
) -> np.ndarray:
    """Keep the names whose entities the request, and any mask of `allowed` ones, admit."""
    entities = catalogue.name_entities[names]
    kinds = catalogue.kinds[entities]
    keep = (entities != request.without) & (
        kinds == ENTITY_KIND if request.things_only else kinds != REMOVED_KIND
    )
    if allowed is not None:
        keep &= allowed[entities]
    if request.among is not None:
        keep &= among(entities, request.among.entities)
    return names[keep]
