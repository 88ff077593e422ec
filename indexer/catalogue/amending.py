"""Joins the facts of an update with what the catalogue already holds about the same entities."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.arrow_tables import map_table, take_rows
from pivotlink.indexer.catalogue.catalogue import ALIAS_ROLE, CLASS_KIND, LABEL_ROLE, NAMES_FILE
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.merge import read_details
from pivotlink.indexer.catalogue.merge_sql import SIZE_FIELDS
from pivotlink.indexer.sources.facts import (
    COLUMN_KEYS,
    Fact,
    FactRow,
    column_number,
    describes,
    facts_from_rows,
    field_tag,
    is_foreign,
    split_tag,
    table_rows,
)
from pivotlink.indexer.sources.wikimedia.wikidata import ENTITY
from pivotlink.textio.tables.headers import column_key

# The value of these facts is another page.
_REFERRING = pa.array(
    [
        Fact.REDIRECTS_TO,
        Fact.DISAMBIGUATES,
        Fact.NUMBER_OF,
        Fact.NUMBER_REDIRECTS_TO,
        Fact.NUMBER_IN_ENGLISH,
    ]
)
_BLOCK = 50_000


class _Field(NamedTuple):
    """What a new value replaces: only the old one in the same language, and the same column."""

    id: str
    kind: int
    language: str = "en"
    column: str | float = 0


def _field(id_: str, kind: int, lang: str | None, number: Any = None) -> _Field:
    if kind in (Fact.FIELD, Fact.FIELD_LINK):
        name, lang = split_tag(str(lang))
        return _Field(id_, Fact.FIELD, lang or "en", column_key(name))
    column = number % COLUMN_KEYS if kind == Fact.DETAIL else 0
    kind = Fact.DESCRIPTION if kind == Fact.ABSTRACT else kind
    return _Field(
        id_, kind, str(lang) if kind <= Fact.DETAIL and is_foreign(lang) else "en", column
    )


class Amendment:
    """Aliases add to an entity's own. Any other field that is given takes the old one's place.

    With `replace`, an entity that the facts describe keeps nothing. `touched` has the entities
    that they describe or refer to.
    """

    def __init__(self, base: CatalogueFiles, replace: bool) -> None:
        self._base, self._replace = base, replace
        self.touched: set[int] = set()
        self._described: set[str] = set()
        self._given: set[_Field] = set()
        self._details = read_details(base.folder)
        self._labels: dict[str, str | None] = {}
        self._headings = {column_key(name): name for name in base.fields.names}
        fields = self._details.filter(pc.equal(self._details["kind"], Fact.FIELD))
        self._places = dict(table_rows(fields.group_by("lang").aggregate([("number", "min")])))

    def complete(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Yield the update's facts, and then the old ones that still hold."""
        for batch in batches:
            pages = pc.if_else(pc.is_in(batch["kind"], _REFERRING), batch["value"], None)
            batch = batch.set_column(0, "subject", self._as_stored(batch["subject"]))
            batch = batch.set_column(
                2, "value", pc.coalesce(self._as_stored(pages), batch["value"])
            )
            yield facts_from_rows([self._noted(*row) for row in table_rows(batch)])
        entities = np.array(sorted(self.touched), np.int64)
        for start in range(0, len(entities), _BLOCK):
            yield facts_from_rows(list(self._old_facts(entities[start : start + _BLOCK])))

    def _as_stored(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Spell each id as the catalogue does, if it has the entity, and note that entity."""
        found = self._base.find_entities(pc.unique(ids).drop_null().to_pylist())
        self.touched.update(found.values())
        stored = pa.array(self._base.field("id", np.array(list(found.values()))), pa.string())
        return pc.coalesce(stored.take(pc.index_in(ids, pa.array(found, pa.string()))), ids)

    def _noted(self, id_: str, kind: Fact, value: Any, lang: Any, number: Any) -> FactRow:
        if describes(kind, value):
            self._described.add(id_)
        self._given.add(_field(id_, kind, lang, number))
        if kind in (Fact.FIELD, Fact.FIELD_LINK):
            name, spoken = split_tag(lang)
            self._given.add(_field(id_, Fact.DETAIL, spoken, column_number(column_key(name))))
            lang = field_tag(self._headings.get(column_key(name), name), spoken)
            # A field keeps its place, and a new one comes last.
            number = self._places.get(lang, number + max(self._places.values(), default=0) + 1)
        if kind == Fact.FIELD_LINK and (label := self._label_of(value)):
            return id_, Fact.FIELD, label, lang, number
        return id_, kind, value, lang, number

    def _label_of(self, iri: str) -> str | None:
        """An update seldom brings the entities that its fields point to."""
        if iri not in self._labels:
            rows = list(self._base.find_entities([iri]).values())
            if not rows and iri.startswith(ENTITY):
                row = pc.index(self._base.entities["qid"], iri.removeprefix(ENTITY)).as_py()
                rows = [row] if row >= 0 else []
            labels = self._base.field("label", np.array(rows, np.int64))
            self._labels[iri] = labels[0] if labels else None
        return self._labels[iri]

    def _old_facts(self, entities: np.ndarray) -> Iterator[FactRow]:
        base = self._base
        rows = zip(entities.tolist(), take_rows(base.entities, entities).to_pylist(), strict=True)
        kept = {n: row for n, row in rows if not (self._replace and row["id"] in self._described)}
        details = defaultdict(list)
        ids = pa.array([row["id"] for row in kept.values()], pa.string())
        for fact in table_rows(self._details.filter(pc.is_in(self._details["subject"], ids))):
            details[fact[0]].append(fact)
        names = take_rows(map_table(base.folder / NAMES_FILE), base.names_of(entities))
        for entity, text, role, lang in table_rows(names):
            if entity not in kept:
                continue
            id_ = kept[entity]["id"]
            if role == LABEL_ROLE:
                yield from self._old_fields(kept[entity], lang, details[id_])
            elif role == ALIAS_ROLE:
                yield id_, Fact.ALIAS, text, lang, None
            else:  # lent by a disambiguation page, for which one is made up
                yield f"\0{text}", Fact.LABEL, text, lang, None
                yield f"\0{text}", Fact.DISAMBIGUATES, id_, None, None

    def _old_fields(
        self, row: dict[str, Any], lang: str | None, details: list[Any]
    ) -> Iterator[FactRow]:
        """`lang` is the label's, and is taken to be the description's too."""
        id_ = row["id"]

        def kept(kind: Fact) -> bool:
            return self._given.isdisjoint([_field(id_, kind, lang), _Field(id_, kind)])

        cells = [fact for fact in details if fact[1] != Fact.ALIAS]
        yield from (cell for cell in cells if _field(*cell[:2], *cell[3:]) not in self._given)
        if stand_ins := [fact for fact in details if fact[1] == Fact.ALIAS]:
            yield from stand_ins
        elif _field(id_, Fact.LABEL, lang) not in self._given:
            yield id_, Fact.LABEL, row["label"], lang, -1
        joined = [cell for cell in cells if cell[1] == Fact.DETAIL]
        description = _before_details(row["description"] or "", joined)
        if description and kept(Fact.DESCRIPTION):
            yield id_, Fact.DESCRIPTION, description, None, None
        if row["qid"] and kept(Fact.QID):
            yield id_, Fact.QID, row["qid"], None, None
        sizes = [_Field(id_, Fact.FIELD, column=name) for name in SIZE_FIELDS]
        is_outdated = any(size in self._given for size in sizes) and any(
            row["popularity"] == np.float32(re.sub(r"\.0$|\D", "", cell[2])[:15] or 0)
            for cell in cells
            if _field(*cell[:2], *cell[3:]) in sizes
        )
        if row["popularity"] and kept(Fact.POPULARITY) and not is_outdated:
            yield id_, Fact.POPULARITY, None, None, row["popularity"]
        if kept(Fact.TYPE):
            yield from ((id_, Fact.TYPE, name, None, None) for name in row["types"])
        if row["kind"] == CLASS_KIND:
            yield id_, Fact.CLASS, None, None, None


def _before_details(description: str, details: list[Any]) -> str:
    """Undo 0.1.0's joining of a description and the further columns."""
    ordered = sorted((number, text) for _, _, text, _, number in details)
    for text in reversed(dict.fromkeys(text for _, text in ordered)):
        description = f"; {description}".removesuffix(f"; {text}")[2:]
    return description
