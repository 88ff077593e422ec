"""Which of a catalogue's entities agree with a row's values, and which contradict them."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from scipy.sparse import csr_array

from pivotlink.indexer.catalogue.fields import Fields
from pivotlink.linker.fields import positions
from pivotlink.linker.fields.kinds import comparer_for, mostly
from pivotlink.linker.fields.positions import Positions, angle, axis_of, position
from pivotlink.linker.fields.texts import Encode
from pivotlink.linker.fields.values import NONE, items_of
from pivotlink.retriever.results import Selection
from pivotlink.textio.arrays import among

Values = tuple[tuple[str, str], ...]  # each field's name, with a row's cell for it

AGREES, CONTRADICTS, UNKNOWN = "agrees", "contradicts", "unknown"

_REMEMBERED_ENTITIES = 8_000_000


class Match(NamedTuple):
    """How one value bears on the catalogue. Entities are in ascending order."""

    fields: tuple[str, ...]  # a position may take two
    agreeing: np.ndarray = NONE
    rarity: np.ndarray = np.empty(0)  # for each of those, minus the log of the share that agree
    possible: Selection | None = None  # all that it does not contradict, if it contradicts any

    def support(self, entities: np.ndarray) -> np.ndarray:
        """Return the rarity of the agreement with each entity, or NaN where there is none."""
        if not len(self.agreeing):
            return np.full(len(entities), np.nan)
        rarity = self.rarity.take(self.agreeing.searchsorted(entities), mode="clip")
        return np.where(among(entities, self.agreeing), rarity, np.nan)

    def contradicts(self, entities: np.ndarray) -> np.ndarray:
        if self.possible is None:
            return np.zeros(len(entities), bool)
        return ~among(entities, self.possible.entities)


class Field:
    """One field's terms, and the entities that have each."""

    def __init__(self, name: str, cells: list[str], codes: np.ndarray, encode: Encode) -> None:
        numbers: dict[str, int] = {}
        pairs = [
            (numbers.setdefault(item, len(numbers)), cell)
            for cell, text in enumerate(cells)
            for item in items_of(text)
        ]
        filled = np.flatnonzero(codes >= 0)
        in_cells = _ones(*np.array(pairs, np.int64).reshape(-1, 2).T, len(numbers), len(cells))
        self._holders = in_cells @ _ones(codes[filled], filled, len(cells), len(codes))
        self._is_blank = np.bincount(self._holders.indices, minlength=len(codes)) == 0
        self._blank = np.flatnonzero(self._is_blank)
        self.name, self.comparer = name, comparer_for(name, list(numbers), encode)

    def match(self, cell: str) -> Match | None:
        """Return None if the cell cannot be compared."""
        if len(self._blank) == len(self._is_blank):
            return None
        verdicts = [self.comparer.compare(item) for item in items_of(cell)]
        if not (read := [one for one in verdicts if one is not None]):
            return None
        agreeing, unsure = map(np.concatenate, zip(*read, strict=True))
        return self.match_terms(agreeing, unsure if len(read) == len(verdicts) else None)

    def match_terms(self, terms: np.ndarray, unsure: np.ndarray | None) -> Match:
        agreeing, possible = self._entities(terms), None
        if unsure is not None and len(np.union1d(terms, unsure)) < self._holders.shape[0]:
            possible = Selection(_union(agreeing, self._entities(unsure), self._blank))
        rarity = np.log((len(self._is_blank) - len(self._blank)) / max(len(agreeing), 1))
        return Match((self.name,), agreeing, np.broadcast_to(rarity, len(agreeing)), possible)

    def _entities(self, terms: np.ndarray) -> np.ndarray:
        return _union(self._holders[terms].indices) if len(terms) else NONE


class Matcher:
    """Studies each field when it is first asked about, and remembers recent values."""

    def __init__(self, fields: Fields, encode: Encode) -> None:
        self.fields, self._encode = fields, encode
        self._studied: dict[tuple[str, ...], Field | Positions] = {}
        self._recent: LRUCache[Values, Match | None] = LRUCache(_REMEMBERED_ENTITIES, _size)
        self._lock = threading.RLock()

    @property
    def _axes(self) -> tuple[str, ...]:
        axes = {axis_of(name): name for name in reversed(self.fields.names)}
        return (axes[0], axes[1]) if 0 in axes and 1 in axes else ()

    def matches(self, values: Values) -> list[Match]:
        """Return a match for each value. One that cannot be compared says nothing of anything."""
        given = dict(values)
        groups: list[tuple[str, ...]] = [(name,) for name in given]
        if self._axes and set(self._axes) <= given.keys():
            groups = [self._axes, *(group for group in groups if group[0] not in self._axes)]
        return [
            self._remembered(tuple((name, given[name]) for name in group)) or Match(group)
            for group in groups
        ]

    def can_compare(self, name: str, cell: str) -> bool:
        if name in self._axes:
            return not np.isnan(angle(cell, self._axes.index(name)))
        return self._remembered(((name, cell),)) is not None

    def kind(self, name: str) -> str:
        studied = Positions if name in self._axes else self.studied((name,))
        return studied.comparer.kind if isinstance(studied, Field) else studied.kind

    def studied(self, names: tuple[str, ...]) -> Field | Positions:
        with self._lock:
            if names not in self._studied:
                self._studied[names] = self._study(names)
            return self._studied[names]

    def _study(self, names: tuple[str, ...]) -> Field | Positions:
        columns = list(map(self.fields.column, names))
        if len(columns) == 2:
            angles = [
                np.array([*(angle(cell, axis) for cell in cells), np.nan])[codes]
                for axis, (cells, codes) in enumerate(columns)
            ]
            return Positions(*angles)
        ((cells, codes),) = columns
        if mostly(cells, lambda cell: not np.isnan(position(cell)).any()):
            return Positions(*np.array([*map(position, cells), (np.nan, np.nan)])[codes].T)
        return Field(names[0], cells, codes, self._encode)

    def _remembered(self, values: Values) -> Match | None:
        with self._lock:
            if values in self._recent:
                return self._recent[values]
            if _size(match := self._match(values)) <= self._recent.maxsize:
                self._recent[values] = match
            return match

    def _match(self, values: Values) -> Match | None:
        names, cells = zip(*values, strict=True)
        if len(names) == 1 and names[0] in self._axes:  # half a position
            return None
        if isinstance(studied := self.studied(names), Field):
            return studied.match(cells[0])
        point = position(cells[0]) if len(cells) == 1 else tuple(map(angle, cells, (0, 1)))
        if np.isnan(point).any() or not any(point):  # 0, 0 is what failed geocoding leaves
            return None
        slack = positions.rounding_km(cells)
        entities, distances = studied.within(positions.FAR_KM + slack, *point)
        is_near = distances <= positions.NEAR_KM + slack
        blurred = np.maximum(distances[is_near], slack)
        as_near = np.sort(blurred).searchsorted(blurred, "right")
        rarity = np.log((self.fields.height - len(studied.unknown)) / as_near)
        return Match(names, entities[is_near], rarity, Selection(_union(entities, studied.unknown)))


def selection(matches: Sequence[Match]) -> Selection | None:
    """Return the entities that a row leaves possible. Rows that are alike share the object."""
    limits = [one.possible for one in matches if one.possible is not None]
    return _common(*sorted(limits, key=lambda limit: len(limit.entities))) if limits else None


@lru_cache(maxsize=256)
def _common(first: Selection, *others: Selection) -> Selection:
    entities = first.entities
    for other in others:
        entities = entities[among(entities, other.entities)]
    return first if len(entities) == len(first.entities) else Selection(entities)


def _size(match: Match | None) -> int:
    possible = 0 if match is None or match.possible is None else len(match.possible.entities)
    return 200 + possible + (len(match.agreeing) if match else 0)


def _ones(rows: np.ndarray, columns: np.ndarray, *shape: int) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _union(*parts: np.ndarray) -> np.ndarray:
    """A stable sort merely merges parts that are in order already."""
    joined = np.sort(np.concatenate(parts).astype(np.int64), kind="stable")
    return joined[np.diff(joined, prepend=-1) > 0]
