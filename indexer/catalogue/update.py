"""Changes a built catalogue, by appending to it or by writing its tables anew.

Appending marks an entity's old row as removed. No number changes, so the vectors stay valid.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.analysis import number_value
from pivotlink.indexer.catalogue.arrow_tables import map_table, take, take_rows, write_table
from pivotlink.indexer.catalogue.build import prominence_of
from pivotlink.indexer.catalogue.catalogue import (
    ENTITIES_FILE,
    NAMES_FILE,
    REMOVED_KIND,
    WORDS_FILE,
    standing,
)
from pivotlink.indexer.catalogue.documents import add_names
from pivotlink.indexer.catalogue.fields import DETAILS_FILE, write_fields
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.lookup import Keyed, hash_keys
from pivotlink.indexer.catalogue.merge import (
    BATCH_ROWS,
    read_details,
    working_database,
)
from pivotlink.indexer.catalogue.merge_sql import ENTITY_ORDER
from pivotlink.indexer.catalogue.name_study import NameStudy
from pivotlink.indexer.engines.generation import Draft
from pivotlink.textio.arrays import append_arrays, map_array, places_in_runs, save_arrays


class Changes(NamedTuple):
    """Tables as `merge` writes them, and the numbers of the entities that go or are replaced."""

    entities: pa.Table
    names: pa.Table
    details: pa.Table
    gone: np.ndarray


def append_changes(draft: Draft, base: CatalogueFiles, changes: Changes) -> None:
    """Change the engine's names, and write those of the catalogue's files that differ."""
    folder, (entities, names, _, gone) = draft.folder, changes
    _write_details(folder, base, changes)
    owners = names["entity"].to_numpy() + np.uint32(len(base.entities))
    _append_table(base.folder, folder, ENTITIES_FILE, entities)
    _append_table(base.folder, folder, NAMES_FILE, names.set_column(0, "entity", [owners]))
    kinds = np.concatenate([base.kinds, entities["kind"].to_numpy()])
    kinds[gone] = REMOVED_KIND
    appended, details = map_table(folder / ENTITIES_FILE), read_details(folder)
    if len(details):
        write_fields(folder, pc.if_else(kinds == REMOVED_KIND, None, appended["id"]), details)
    prominence = prominence_of(appended["popularity"].to_numpy(), kinds)
    save_arrays(folder, kinds=kinds, fame=prominence)

    leaving = base.names_of(gone)
    old = NameStudy(pa.chunked_array([take(base.name_texts, leaving)]), leaving)
    new = NameStudy(names["text"], len(base.name_entities) + np.arange(len(names)))
    append_arrays(
        base.folder,
        folder,
        alias_counts=entities["alias_count"].to_numpy(),
        name_entities=owners,
        name_roles=names["role"].to_numpy(),
        before_comma=new.before_comma,
        before_bracket=new.before_bracket,
    )
    draft.remove_names(leaving)
    add_names(draft, entities, names, new, len(base.entities))
    _append_words(folder, base, old, new)

    all_owners = map_array(folder / "name_entities.npy")
    standings = standing(kinds, prominence, map_array(folder / "alias_counts.npy"))

    def of_names(rows: np.ndarray) -> np.ndarray:
        return standings[all_owners[rows]]

    base.exact.amend(folder, new.exact_keys(), old.exact_keys(), of_names)
    base.initials.amend(folder, new.initials_keys(), old.initials_keys(), of_names)
    base.ids.amend(
        folder,
        Keyed(hash_keys(entities["id"].to_pylist()), len(base.entities) + np.arange(len(entities))),
        Keyed(hash_keys(base.field("id", gone)), gone),
    )


def dead_entities(base: CatalogueFiles, changes: Changes) -> np.ndarray:
    """Return the rows that these changes, or earlier ones, have put out of use."""
    return np.append(np.flatnonzero(base.kinds == REMOVED_KIND), changes.gone)


def write_compacted(folder: Path, base: CatalogueFiles, changes: Changes) -> None:
    """Write the two tables that merging the changed catalogue's sources would give."""
    _write_details(folder, base, changes)
    entities = pa.concat_tables([base.entities, changes.entities])
    names = pa.concat_tables([map_table(base.folder / NAMES_FILE), changes.names])
    owners = names["entity"].to_numpy().copy()
    owners[len(base.name_entities) :] += len(base.entities)
    numbered = entities.append_column("place", [np.arange(len(entities))])
    with TemporaryDirectory(dir=folder) as scratch, working_database(Path(scratch), "sort") as db:
        order = db.from_arrow(numbered).order(ENTITY_ORDER).select("place").fetchnumpy()["place"]
    order = order[~np.isin(order, dead_entities(base, changes))]
    with (
        pa.ipc.new_file(str(folder / ENTITIES_FILE), entities.schema) as entity_file,
        pa.ipc.new_file(str(folder / NAMES_FILE), names.schema) as name_file,
    ):
        counts = np.bincount(owners)
        starts = np.cumsum(counts) - counts
        for start in range(0, len(order), BATCH_ROWS):
            rows = order[start : start + BATCH_ROWS]
            entity_file.write(take_rows(entities, rows))
            places = np.repeat(starts[rows], counts[rows]) + places_in_runs(counts[rows])
            numbers = np.repeat(np.arange(start, start + len(rows), dtype=np.uint32), counts[rows])
            name_file.write(take_rows(names, places).set_column(0, "entity", [numbers]))


def _write_details(folder: Path, base: CatalogueFiles, changes: Changes) -> None:
    old, gone = read_details(base.folder), take(base.entities["id"], changes.gone)
    kept = old.filter(pc.invert(pc.is_in(old["subject"], gone)))
    write_table(folder / DETAILS_FILE, pa.concat_tables([kept, changes.details]))


def _append_table(base: Path, folder: Path, name: str, rows: pa.Table) -> None:
    """The rows join the last batch, unless that is large: every batch slows look-ups a little."""
    *settled, last = map_table(base / name).to_batches()
    tail = pa.concat_tables([pa.table(last), rows])
    tail = tail.combine_chunks() if len(last) < BATCH_ROWS // 5 else tail
    write_table(folder / name, pa.Table.from_batches([*settled, *tail.to_batches()]))


def _append_words(folder: Path, base: CatalogueFiles, old: NameStudy, new: NameStudy) -> None:
    numbers = base.word_lookup.first_rows(hash_keys(new.vocabulary.to_pylist()))
    unknown = numbers < 0
    numbers[unknown] = len(base.words) + np.arange(unknown.sum())
    words = new.vocabulary.filter(unknown)
    counts = np.pad(base.word_counts, (0, len(words)))
    np.add.at(counts, numbers[new.word_rows], 1)
    np.subtract.at(counts, base.find_words(old.vocabulary.to_pylist())[old.word_rows], 1)
    save_arrays(folder, word_counts=counts)
    append_arrays(
        base.folder,
        folder,
        name_starts=base.name_starts[-1] + np.cumsum(new.lengths, dtype=np.uint32),
        name_words=numbers[new.word_rows],
        word_numbers=np.fromiter(map(number_value, words.to_pylist()), np.int64),
    )
    base.word_lookup.amend(folder, Keyed(hash_keys(words.to_pylist()), numbers[unknown]))
    write_table(folder / WORDS_FILE, pa.table({"word": pa.concat_arrays([base.words, words])}))
