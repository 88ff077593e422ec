"""Joins the facts of an update with what the catalogue already holds about the same entities."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue import (
    ALIAS_ROLE,
    CLASS_KIND,
    LABEL_ROLE,
    NAMES_FILE,
    Catalogue,
)
from pivotlink.indexer.columns import map_table, take, take_rows
from pivotlink.indexer.sources.facts import Fact, FactRow, facts_from_rows

_BLOCK = 50_000


class Amendment:
    """Aliases add to an entity's own. Any other field that is given takes the old one's place.

    With `replace`, an entity keeps nothing. `touched` has the entities that the facts are about.
    """

    def __init__(self, base: Catalogue, replace: bool) -> None:
        self._base, self._replace = base, replace
        self.touched: set[int] = set()
        self._given: set[tuple[str, int]] = set()

    def complete(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Yield the update's facts, and then the old ones that still hold."""
        for batch in batches:
            subjects = self._as_stored(batch["subject"])
            refers = pc.is_in(batch["kind"], pa.array([Fact.REDIRECTS_TO, Fact.DISAMBIGUATES]))
            values = pc.coalesce(
                self._as_stored(pc.if_else(refers, batch["value"], None)), batch["value"]
            )
            batch = batch.set_column(0, "subject", subjects).set_column(2, "value", values)
            # A label or description in another language leaves the English one as it is.
            english = pc.match_substring_regex(batch["lang"], "^(en|eng|english|en-.*)$")
            given = batch.filter(
                pc.or_(english.fill_null(True), pc.equal(batch["kind"], Fact.TYPE))
            )
            self._given.update(
                zip(*given.select(["subject", "kind"]).to_pydict().values(), strict=True)
            )
            yield batch
        entities = np.array(sorted(self.touched), np.int64)
        named = {subject for subject, _ in self._given} if self._replace else set()
        for start in range(0, len(entities), _BLOCK):
            facts = self._old_facts(entities[start : start + _BLOCK], named)
            yield facts_from_rows(list(facts))

    def _as_stored(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Spell each id as the catalogue does, if it has the entity, and note that entity."""
        found = self._base.find_entities(pc.unique(ids).drop_null().to_pylist())
        self.touched.update(found.values())
        stored = take(self._base.entities["id"], np.array(list(found.values())))
        return pc.coalesce(stored.take(pc.index_in(ids, pa.array(found, pa.string()))), ids)

    def _old_facts(self, entities: np.ndarray, replaced: set[str]) -> Iterator[FactRow]:
        base, ids = self._base, {}
        for number, row in zip(
            entities.tolist(), take_rows(base.entities, entities).to_pylist(), strict=True
        ):
            if row["id"] not in replaced:
                ids[number] = row["id"]
                yield from self._old_fields(row)
        names = take_rows(map_table(base.folder / NAMES_FILE), base.names_of(entities))
        for entity, text, role, lang in zip(*names.to_pydict().values(), strict=True):
            if (id_ := ids.get(entity)) is None:
                continue
            if role == ALIAS_ROLE:
                yield id_, Fact.ALIAS, text, lang, None
            elif role != LABEL_ROLE:  # lent by a disambiguation page, for which one is made up
                yield f"\0{text}", Fact.LABEL, text, lang, None
                yield f"\0{text}", Fact.DISAMBIGUATES, id_, None, None
            elif (id_, Fact.LABEL) not in self._given:
                yield id_, Fact.LABEL, text, lang, -1

    def _old_fields(self, row: dict) -> Iterator[FactRow]:
        id_ = row["id"]

        def kept(*kinds: Fact) -> bool:
            return all((id_, kind) not in self._given for kind in kinds)

        if row["description"] and kept(Fact.DESCRIPTION, Fact.ABSTRACT):
            yield id_, Fact.DESCRIPTION, row["description"], None, None
        if row["qid"] and kept(Fact.QID):
            yield id_, Fact.QID, row["qid"], None, None
        if row["popularity"] and kept(Fact.POPULARITY):
            yield id_, Fact.POPULARITY, None, None, row["popularity"]
        if kept(Fact.TYPE):
            yield from ((id_, Fact.TYPE, name, None, None) for name in row["types"])
        if row["kind"] == CLASS_KIND:
            yield id_, Fact.CLASS, None, None, None
