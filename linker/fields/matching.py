"""Which of a catalogue's entities agree with a row's values, and which contradict them."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from scipy.sparse import csr_array

from pivotlink.indexer.catalogue.fields import Fields
from pivotlink.linker.fields import positions
from pivotlink.linker.fields.countries import Countries
from pivotlink.linker.fields.kinds import comparer_for
from pivotlink.linker.fields.positions import Positions, angle, axis_of, position
from pivotlink.linker.fields.texts import Encode, Texts
from pivotlink.linker.fields.values import NONE, items_of, mostly
from pivotlink.retriever.results import Selection
from pivotlink.textio.arrays import among

Values = tuple[tuple[str, str], ...]  # each field's name, with a row's cell for it

AGREES, CONTRADICTS, UNKNOWN = "agrees", "contradicts", "unknown"

_REMEMBERED_ENTITIES = 8_000_000
_MOST_WORDED_CELLS = 200_000
# A few entities say little of how rare a value is, so they count beside 20 more, and 1 in 50.
_PRIOR_ENTITIES, _PRIOR_SHARE = 20, 0.02


class Match(NamedTuple):
    """How one value bears on the catalogue. Entities are in ascending order."""

    fields: tuple[str, ...]  # a position may take two
    agreeing: np.ndarray = NONE
    rarity: np.ndarray = np.empty(0)  # for each of those, minus the log of the share that agree
    possible: Selection | None = None  # all that it does not contradict, if it contradicts any
    is_country: bool = False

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
        remembered: LRUCache = LRUCache(_REMEMBERED_ENTITIES, _size)
        self.match_terms = cached(remembered, lock=threading.Lock())(self._match_terms)
        self.name, self.comparer = name, comparer_for(name, list(numbers), encode)

    def match(self, cell: str) -> Match | None:
        """Return None if the cell cannot be compared."""
        if len(self._blank) == len(self._is_blank):
            return None
        verdicts = [self.comparer.compare(item) for item in items_of(cell)]
        if not (read := [one for one in verdicts if one is not None]):
            return None
        agreeing, unsure = (tuple(np.concatenate(own).tolist()) for own in zip(*read, strict=True))
        return self._match_terms(agreeing, unsure if len(read) == len(verdicts) else None)

    def _match_terms(self, terms: tuple[int, ...], unsure: tuple[int, ...] | None) -> Match:
        """With None for `unsure`, nothing is contradicted."""
        agreeing, possible = self._entities(terms), None
        if unsure is not None and len({*terms, *unsure}) < self._holders.shape[0]:
            possible = Selection(_union(agreeing, self._entities(unsure), self._blank))
        rarity = _rarity(len(agreeing), len(self._is_blank) - len(self._blank))
        is_country = isinstance(self.comparer, Countries)
        each = np.broadcast_to(rarity, len(agreeing))
        return Match((self.name,), agreeing, each, possible, is_country)

    def _entities(self, terms: tuple[int, ...]) -> np.ndarray:
        return _union(self._holders[list(terms)].indices) if len(terms) else NONE


class Matcher:
    """Studies each field when it is first asked about, and remembers recent values."""

    def __init__(self, fields: Fields, encode: Encode) -> None:
        self.fields, self._encode = fields, encode
        self._studied: dict[tuple[str, ...], Field | Positions] = {}
        self._recent: LRUCache[Values, Match | None] = LRUCache(_REMEMBERED_ENTITIES, _size)
        self._worded: dict[int, list[Field]] = {}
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

    def worded_fields(self, most_cells: int = _MOST_WORDED_CELLS) -> list[Field]:
        """Return the fields whose values may stand in a cell beside its name."""
        if most_cells not in self._worded:
            few = [name for name in self.fields.names if self.fields.variety(name) <= most_cells]
            self._worded[most_cells] = [
                field
                for field in (self.studied((name,)) for name in few if name not in self._axes)
                if isinstance(field, Field)
                and isinstance(field.comparer, Countries | Texts)
                and not getattr(field.comparer, "is_prose", False)
            ]
        return self._worded[most_cells]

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
        rarity = _rarity(as_near, self.fields.height - len(studied.unknown))
        return Match(names, entities[is_near], rarity, Selection(_union(entities, studied.unknown)))


def selection(matches: Sequence[Match]) -> Selection | None:
    """Return the entities that a row leaves possible. Rows that are alike share the object."""
    limits = [one.possible for one in matches if one.possible is not None]
    return _common(*sorted(limits, key=lambda limit: len(limit.entities))) if limits else None


def either(*matches: Match) -> Match:
    """Return a match that rules out what all of these do, and supports nothing."""
    fields = tuple(field for match in matches for field in match.fields)
    limits = [match.possible for match in matches if match.possible is not None]
    return Match(fields, possible=_joined(*limits) if len(limits) == len(matches) else None)


@lru_cache(maxsize=256)
def _joined(first: Selection, *others: Selection) -> Selection:
    return Selection(_union(first.entities, *(one.entities for one in others))) if others else first


@lru_cache(maxsize=256)
def _common(first: Selection, *others: Selection) -> Selection:
    entities = first.entities
    for other in others:
        entities = entities[among(entities, other.entities)]
    return first if len(entities) == len(first.entities) else Selection(entities)


def _rarity(agreeing: np.ndarray | int, filled: int) -> np.ndarray:
    others = np.maximum(agreeing - 1, 0) + _PRIOR_ENTITIES * _PRIOR_SHARE
    return np.log((filled - 1 + _PRIOR_ENTITIES) / others)


def _size(match: Match | None) -> int:
    possible = 0 if match is None or match.possible is None else len(match.possible.entities)
    return 200 + possible + (len(match.agreeing) if match else 0)


def _ones(rows: np.ndarray, columns: np.ndarray, *shape: int) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _union(*parts: np.ndarray) -> np.ndarray:
    """A stable sort merely merges parts that are in order already."""
    joined = np.sort(np.concatenate(parts).astype(np.int64), kind="stable")
    return joined[np.diff(joined, prepend=-1) > 0]
