"""Names as an engine takes them. A server also keeps what is known of each label's entity."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.arrow_tables import take
from pivotlink.indexer.catalogue.catalogue import ALIAS_ROLE, LABEL_ROLE
from pivotlink.indexer.catalogue.fields import BETWEEN_VALUES, Fields
from pivotlink.indexer.catalogue.name_study import NameStudy
from pivotlink.indexer.catalogue.type_keys import type_keys
from pivotlink.indexer.engines.elasticsearch.mapping import field_keys
from pivotlink.indexer.engines.generation import Draft

_ROLES = pa.array(["label", "alias", "lent"])
_KINDS = pa.array(["entity", "class", "category"])
_ROWS = 50_000


def add_names(
    draft: Draft, entities: pa.Table, names: pa.Table, study: NameStudy, first_entity: int = 0
) -> None:
    """`entities` are numbered from `first_entity`. The draft's fields must have been written."""
    table = names.append_column("words", study.words).append_column("name", [study.numbers])
    about = _About(entities, names, Fields(draft.folder), first_entity)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in table.to_batches(_ROWS):
            owners = batch["entity"].to_numpy()
            columns = {column: batch[column] for column in ("name", "text", "words")}
            ids, types = take(entities["id"], owners), take(entities["types"], owners)
            columns |= {"id": ids, "types": type_keys(types)}
            yield pa.record_batch(columns | (about.columns(batch) if draft.remote else {}))

    draft.add_names(batches(), len(names))


class _About:
    def __init__(self, entities: pa.Table, names: pa.Table, fields: Fields, first: int) -> None:
        self._entities, self._names, self._fields, self._first = entities, names, fields, first
        self._owners = names["entity"].to_numpy()

    def columns(self, names: pa.RecordBatch) -> dict[str, pa.Array]:
        """Return the further columns of these names' documents, which are null but for labels."""
        is_label = names["role"].to_numpy() == LABEL_ROLE
        rows = names["entity"].to_numpy()[is_label]
        own = {name: take(self._entities[name], rows) for name in self._entities.column_names}
        columns = {
            "entity": pa.array(rows + self._first),
            "label": own["label"],
            "aliases": self._aliases(rows),
            "description": own["description"],
            "type_names": own["types"],
            "kind": _KINDS.take(own["kind"]),
            # By way of text, so that 0.1 does not become 0.10000000149.
            "popularity": own["popularity"].cast(pa.string()).cast(pa.float64()),
            "qid": own["qid"],
        }
        if keys := field_keys(self._fields.names):
            cells = (self._fields.cells(name, rows + self._first) for name in keys)
            values = [pc.split_pattern(column, BETWEEN_VALUES) for column in cells]
            columns["fields"] = pa.StructArray.from_arrays(values, list(keys.values()))
        places = pa.array(np.cumsum(is_label) - 1, mask=~is_label)
        spread = {key: column.take(places) for key, column in columns.items()}
        return {"role": _ROLES.take(names["role"])} | spread

    def _aliases(self, rows: np.ndarray) -> pa.ListArray:
        """`rows` are consecutive, and so are their names."""
        bounds = self._owners.searchsorted(np.append(rows, rows.max(initial=0) + np.uint32(1)))
        own = self._names[bounds[0] : bounds[-1]]
        is_alias = own["role"].to_numpy() == ALIAS_ROLE
        offsets = np.append(0, np.cumsum(is_alias))[bounds - bounds[0]].astype(np.int32)
        return pa.ListArray.from_arrays(offsets, own["text"].filter(is_alias).combine_chunks())
