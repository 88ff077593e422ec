"""Leaving no trace of the text that an update takes out of an index."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.alignment.encoder.cache import forget
from pivotlink.indexer.catalogue.arrow_tables import map_table, take, take_rows
from pivotlink.indexer.catalogue.catalogue import NAMES_FILE, REMOVED_KIND
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.merge import read_details
from pivotlink.indexer.catalogue.name_study import NameStudy
from pivotlink.indexer.catalogue.update import Changes
from pivotlink.indexer.engines.generation import LINEAGE_DIGITS, remove_generation
from pivotlink.indexer.sources.iris import other_spellings
from pivotlink.retriever.index.upgrading import CACHE
from pivotlink.textio.files import cache_folder
from pivotlink.textio.tokens import capitalised, spaced_out


def loses_text(base: CatalogueFiles, changes: Changes) -> bool:
    """Whether an entity goes, or has any text that its new version lacks."""
    entities, details = take_rows(base.entities, changes.gone), read_details(base.folder)
    names = take_rows(map_table(base.folder / NAMES_FILE), base.names_of(changes.gone))
    details = details.filter(pc.is_in(details["subject"], entities["id"]))
    old = _texts(entities, changes.gone.searchsorted(names["entity"]), names, details)
    return not old <= _texts(changes.entities, changes.names["entity"], *changes[1:3])


def is_only_hidden(base: CatalogueFiles, ids: Sequence[str]) -> bool:
    """Whether one of `ids` is among the rows marked as removed, as 0.1.0 left what it removed."""
    hidden = set(base.field("id", np.flatnonzero(base.kinds == REMOVED_KIND)))
    return any(not hidden.isdisjoint([id_, *other_spellings(id_)]) for id_ in ids)


def clear_caches(base: CatalogueFiles, generation: str, entities: np.ndarray) -> None:
    """Drop what was worked out from these entities' names. What others need is cached anew."""
    names = base.names_of(entities)
    texts = take(base.name_texts, names)
    words = NameStudy(pa.chunked_array([texts]), names).vocabulary.to_pylist()
    forget([*map(str.capitalize, words), *map(capitalised, map(spaced_out, texts.to_pylist()))])
    # Nothing tells which of these come from earlier builds of this index. Drafts have a suffix.
    for prepared in (*cache_folder("baselines").glob("*/"), *cache_folder(CACHE).glob("*/")):
        if not prepared.suffix or prepared.name.startswith(generation[:LINEAGE_DIGITS]):
            remove_generation(prepared)


def _texts(
    entities: pa.Table, owners: np.ndarray | pa.ChunkedArray, names: pa.Table, details: pa.Table
) -> set[tuple[str, str]]:
    """Pair each text with its entity's id. `owners` are the names' rows in `entities`."""
    ids, types = entities["id"], entities["types"]
    columns = [
        *((ids, entities[field]) for field in ("label", "description", "qid")),
        (ids.take(pc.list_parent_indices(types)), pc.list_flatten(types)),
        (ids.take(owners), names["text"]),
        (details["subject"], details["value"]),
    ]
    pairs = (zip(keys.to_pylist(), texts.to_pylist(), strict=True) for keys, texts in columns)
    return {pair for column in pairs for pair in column if pair[1]}
