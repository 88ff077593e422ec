"""A catalogue's further columns, kept by name: a table with a row for each entity."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.arrow_tables import map_table, take, write_table
from pivotlink.indexer.sources.facts import Fact, split_tag
from pivotlink.textio.tables.headers import column_key

DETAILS_FILE = "details.arrow"
FIELDS_FILE = "fields.arrow"
BETWEEN_VALUES = " | "


def write_fields(folder: Path, ids: pa.ChunkedArray, details: pa.Table) -> None:
    """Lay the facts about fields out by entity. `ids` has a null for a row that is out of use."""
    facts = details.filter(pc.equal(details["kind"], Fact.FIELD))
    headings = facts.group_by("lang").aggregate([("number", "min")])
    spellings = defaultdict(list)
    for _, tag in sorted(
        zip(*headings.select(["number_min", "lang"]).to_pydict().values(), strict=True)
    ):
        spellings[column_key(split_tag(tag)[0])].append(tag)
    columns = {}
    for tags in spellings.values():
        own = facts.filter(pc.is_in(facts["lang"], pa.array(tags))).sort_by("value")
        # Values in other languages count only where there is none in English.
        is_foreign = pc.match_substring(own["lang"], "\t")
        in_english = own["subject"].filter(pc.invert(is_foreign))
        own = own.filter(pc.invert(pc.and_(is_foreign, pc.is_in(own["subject"], in_english))))
        cells = own.group_by("subject", use_threads=False).aggregate([("value", "distinct")])
        joined = pc.binary_join(cells["value_distinct"], BETWEEN_VALUES).combine_chunks()
        rows = pc.index_in(ids, cells["subject"].combine_chunks()).combine_chunks()
        columns[split_tag(tags[0])[0]] = joined.dictionary_encode().take(rows)
    write_table(folder / FIELDS_FILE, pa.table(columns))


def has_unnamed_fields(folder: Path) -> bool:
    """Tell whether any description holds further columns, as those of 0.1.0 did."""
    return pc.any(pc.equal(map_table(folder / DETAILS_FILE)["kind"], Fact.DETAIL)).as_py() or False


class Fields:
    """An index from before there were fields has none."""

    def __init__(self, folder: Path) -> None:
        path = folder / FIELDS_FILE
        self._mapped = map_table(path) if path.exists() else pa.table({})
        self.names: list[str] = self._table.column_names
        self.height = len(self._table)

    @property
    def _table(self) -> pa.Table:
        return self._mapped

    def keep_only(self, names: Collection[str]) -> list[str]:
        """Forget all other fields, and return those of `names` that are here."""
        self.names = [name for name in self.names if column_key(name) in map(column_key, names)]
        return [name for name in names if column_key(name) in map(column_key, self.names)]

    def of(self, entities: np.ndarray) -> list[dict[str, str]]:
        """Return each entity's fields, without the blank ones."""
        rows: list[dict[str, str]] = [{} for _ in entities]
        for name in self.names if len(entities) else ():
            for row, cell in zip(rows, self.cells(name, entities).to_pylist(), strict=True):
                if cell is not None:
                    row[name] = cell
        return rows

    def cells(self, name: str, entities: np.ndarray) -> pa.Array:
        return take(self._table[name], entities).cast(pa.string())

    def column(self, name: str) -> tuple[list[str], np.ndarray]:
        """Return a field's distinct cells, and the place of each entity's among them, or -1."""
        cells = self._table[name].chunk(0)
        return cells.dictionary.to_pylist(), cells.indices.fill_null(-1).to_numpy()

    def variety(self, name: str) -> int:
        return len(self._table[name].chunk(0).dictionary)

    def filled(self, count: int) -> np.ndarray:
        """Return those of the first `count` entities that have any field."""
        found = [pc.indices_nonzero(pc.is_valid(self._table[n][:count])) for n in self.names]
        return np.unique(np.concatenate([np.empty(0, np.uint64), *found]))
