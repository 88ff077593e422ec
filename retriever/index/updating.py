"""Adding, changing and removing an index's entities without building it again."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pivotlink.indexer.catalogue.amending import Amendment
from pivotlink.indexer.catalogue.arrow_tables import read_table
from pivotlink.indexer.catalogue.build import index_names
from pivotlink.indexer.catalogue.catalogue import ENTITIES_FILE, LABEL_ROLE, NAMES_FILE
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.merge import (
    DETAILS_FILE,
    ENTITY_SCHEMA,
    NAME_SCHEMA,
    merge_sources,
)
from pivotlink.indexer.catalogue.update import (
    Changes,
    append_changes,
    dead_entities,
    write_compacted,
)
from pivotlink.indexer.engines.generation import Draft
from pivotlink.indexer.engines.store import Store
from pivotlink.indexer.sources.facts import FACT_SCHEMA, Reading, describes, table_rows
from pivotlink.indexer.sources.formats import read_sources
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.index.building import now, write_vectors
from pivotlink.retriever.index.erasing import clear_caches, is_only_hidden, loses_text
from pivotlink.retriever.index.opening import encoder_of
from pivotlink.retriever.index.publishing import write_for_clients
from pivotlink.retriever.index.upgrading import has_current_terms
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tokens import search_words

# Once this share of the names has come or gone since the last build, an update builds again from
# the index's own tables. That bounds both the dead weight and the drift in term statistics.
MOST_CHANGED = 0.05


class Updated(NamedTuple):
    """How many entities an update added, changed and removed."""

    added: int
    changed: int
    removed: int


def update_index(
    store: Store,
    sources: Sequence[FilePath],
    remove: Sequence[str],
    options: SourceOptions,
    replace: bool = False,
    model: str | None = None,
) -> Updated:
    """Apply all the changes in one step, or none."""
    try:
        with store.updating() as draft:
            base, manifest = CatalogueFiles(draft.base.folder), draft.base.manifest
            encoder = encoder_of(manifest, model)
            changes, outcome = _read_changes(draft, base, sources, remove, options, replace)
            must_rewrite = store.is_outdated() or (bool(remove) and is_only_hidden(base, remove))
            if not any(outcome) and not must_rewrite:
                return outcome
            about, is_appended = _write(draft, base, changes, must_rewrite)
            known = base.folder if is_appended else None
            counts = write_vectors(draft.folder, encoder, manifest["budgets"], known)
            write_for_clients(draft, manifest["budgets"], base if is_appended else None)
            draft.publish(manifest | about | counts | {"updated": now()})
    except OSError as error:
        raise PivotlinkError(f"could not update the index, which is as it was: {error}") from None
    return outcome


def _read_changes(
    draft: Draft,
    base: CatalogueFiles,
    sources: Sequence[FilePath],
    remove: Sequence[str],
    options: SourceOptions,
    replace: bool,
) -> tuple[Changes, Updated]:
    amendment = Amendment(base, replace)
    entities, names, details = (
        one.empty_table() for one in (ENTITY_SCHEMA, NAME_SCHEMA, FACT_SCHEMA)
    )
    if sources:
        with TemporaryDirectory(dir=draft.folder) as scratch:
            files = [Path(scratch, name) for name in (ENTITIES_FILE, NAMES_FILE, DETAILS_FILE)]
            merge_sources(sources, options, files[0], files[1], amendment.complete)
            entities, names, details = map(read_table, files)
    ids = entities["id"].to_pylist()
    known = base.find_entities(ids)
    _check_merged(base, entities, known, amendment.touched)
    found = base.find_entities(remove)
    both = set(remove).intersection(ids)
    touched = np.array(list(amendment.touched.intersection(found.values())))
    if both := both.union(base.field("id", touched)):
        raise PivotlinkError(f"{min(both)} is both in the sources and to be removed; choose one")
    if absent := [id_ for id_ in remove if id_ not in found]:
        log.warning(
            "Not in the index, so not removed: %s id(s), such as %r", len(absent), absent[0]
        )
    gone = np.array(sorted(amendment.touched.union(found.values())), np.int64)
    outcome = Updated(len(ids) - len(known), len(known), len(gone) - len(known))
    return Changes(entities, names, details, gone), outcome


def _check_merged(
    base: CatalogueFiles, entities: pa.Table, known: dict[str, int], touched: set[int]
) -> None:
    """Warn of entities that the merge has dropped, and refuse ones that it would double."""
    ids, labels = entities["id"].to_pylist(), entities["label"].to_pylist()
    if hidden := touched.difference(known.values()):
        log.warning(
            "Removing %s entities that the sources call redirects or disambiguations, such as %s",
            len(hidden),
            *base.field("id", np.array([min(hidden)])),
        )
    for id_, label in zip(ids, labels, strict=True):
        if id_ in known and known[id_] not in touched:
            raise PivotlinkError(f"these sources cannot update {id_}; build the index again")
        # A file without ids has its names for ids.
        if id_ not in known and id_ == label:
            names = base.exact_names(search_words(label))
            for name, text in zip(names, base.texts(names), strict=True):
                if text == label and base.name_roles[name] == LABEL_ROLE:
                    (other,) = base.field("id", base.name_entities[[name]])
                    raise PivotlinkError(
                        f"the index has {label!r} under the id {other!r}; give the sources an id "
                        "column, with that id to change it or another to add a namesake"
                    )


def ids_in(files: Sequence[FilePath], options: SourceOptions) -> list[str]:
    """Return the ids in lists or catalogue files, read as a build would."""
    reading = Reading(options, set(map(column_key, options.columns)))  # any column may be absent
    with TemporaryDirectory() as scratch:
        ids = [
            id_
            for facts in read_sources(files, reading, Path(scratch))
            for id_, kind, value, _, _ in table_rows(facts)
            if describes(kind, value)
        ]
    return list(dict.fromkeys(ids))


def _write(
    draft: Draft, base: CatalogueFiles, changes: Changes, must_rewrite: bool
) -> tuple[dict[str, Any], bool]:
    """Write the changed catalogue. Return its figures, and whether it extends the base."""
    manifest, leaving = draft.base.manifest, len(base.names_of(changes.gone))
    about = {
        "entities": manifest["entities"] + len(changes.entities) - len(changes.gone),
        "names": manifest["names"] + len(changes.names) - leaving,
        "changed_names": manifest.get("changed_names", 0) + len(changes.names) + leaving,
    }
    if not about["entities"]:
        raise PivotlinkError("this would remove every entity, and an index needs at least one")
    is_small = about["changed_names"] <= MOST_CHANGED * about["names"]
    if (
        is_small
        and has_current_terms(manifest)
        and not must_rewrite
        and not loses_text(base, changes)
    ):
        append_changes(draft, base, changes)
        return about, True
    # Term dictionaries, vectors and their clusters all keep traces, so none is carried over.
    log.info("Writing the index anew from its own tables")
    clear_caches(base, manifest["generation"], dead_entities(base, changes))
    draft.start_afresh()
    write_compacted(draft.folder, base, changes)
    index_names(draft)
    return about | {"changed_names": 0}, False
