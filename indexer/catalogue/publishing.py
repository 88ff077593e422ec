"""Divides a catalogue between its readers, who keep its best-known part, and the server."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.analysis import MAX_NAME_WORDS
from pivotlink.indexer.catalogue.arrow_tables import write_table
from pivotlink.indexer.catalogue.catalogue import WORDS_FILE
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.lookup import (
    MOST_ALIKE,
    Keyed,
    amendment_files,
    hash_keys,
    read_keys,
    write_lookup,
)
from pivotlink.indexer.catalogue.server import SUMMARY_FILE, Summary, read_summary
from pivotlink.indexer.catalogue.server_lookup import write_buckets
from pivotlink.indexer.catalogue.split import as_records, keep_first, write_split
from pivotlink.indexer.engines.disk import link
from pivotlink.indexer.engines.remote import KEPT_FILES, RemoteDraft
from pivotlink.textio.arrays import save_arrays

_LOOKUPS = ("ids", "exact", "initials", "words")
_OF_ENTITIES = ("fame", "alias_counts", "kinds")
_OF_NAMES = ("name_entities", "name_roles", "before_comma", "before_bracket")
_OF_WORDS = ("word_counts", "word_numbers")


class Share(NamedTuple):
    """How many of the first rows a reader keeps, and the files of the further columns."""

    kept: int
    columns: tuple[str, ...]


def publish_catalogue(
    draft: RemoteDraft,
    catalogue: CatalogueFiles,
    base: CatalogueFiles | None,
    names: Share,
    words: Share,
    more_lookups: Sequence[str],
) -> None:
    """If `catalogue` extends a `base`, the server gets only the rows that differ."""
    kept_names = min(names.kept, len(catalogue.name_entities))
    kept = {
        "entities": int(catalogue.name_entities[kept_names - 1]) + 1,
        "names": kept_names,
        "words": min(words.kept, len(catalogue.words)),
    }
    _publish_names(draft, catalogue, base, names.columns, kept)
    _publish_words(draft, catalogue, base, words.columns, kept["words"])
    lookups = [*_LOOKUPS, *more_lookups]
    for file in (catalogue.folder / one for name in lookups for one in amendment_files(name)):
        if file.exists():
            link(file, draft.kept / file.name)
    if base:
        buckets = read_summary(base.folder.with_name(KEPT_FILES)).buckets
    else:
        buckets = {name: write_buckets(draft, name, _keys(catalogue, name)) for name in lookups}
    summary = Summary(
        dict(
            zip(
                kept,
                map(len, (catalogue.kinds, catalogue.name_entities, catalogue.words)),
                strict=True,
            )
        ),
        kept,
        buckets,
        {name: catalogue.fields.variety(name) for name in catalogue.fields.names},
        catalogue.most_prominence,
        catalogue.type_counts,
        catalogue.has_unnamed_fields,
        catalogue.commonest_words,
        catalogue.some_described,
    )
    (draft.kept / SUMMARY_FILE).write_text(json.dumps(summary._asdict()), "ascii")


def _publish_names(
    draft: RemoteDraft,
    catalogue: CatalogueFiles,
    base: CatalogueFiles | None,
    more: tuple[str, ...],
    kept: Mapping[str, int],
) -> None:
    owners, starts = catalogue.name_entities, catalogue.name_starts
    counts = np.bincount(owners).astype(np.uint32)
    of_entities = {name: catalogue.column(name) for name in _OF_ENTITIES}
    of_entities |= {"labels": np.cumsum(counts, dtype=np.uint32) - counts, "name_counts": counts}
    of_names = {name: catalogue.column(name) for name in (*_OF_NAMES, *more)}
    of_names["lengths"] = lengths = np.diff(starts).astype(np.uint8)
    keep_first(draft, of_entities, kept["entities"])
    keep_first(draft, of_names | {"name_starts": starts}, kept["names"])
    save_arrays(draft.kept, name_words=catalogue.name_words[: starts[kept["names"]]])

    def entities(rows: np.ndarray) -> np.ndarray:
        return as_records(_rows(of_entities, rows))

    def names(rows: np.ndarray) -> np.ndarray:
        words = np.zeros((len(rows), MAX_NAME_WORDS), np.uint32)
        is_word = np.arange(MAX_NAME_WORDS) < lengths[rows, None]
        words[is_word] = catalogue.words_of(rows, lengths[rows])
        return as_records(
            _rows(of_names, rows) | {"entity": entities(owners[rows]), "words": words}
        )

    # An update shifts every prominence a little, which is not worth writing every row for.
    changed = _changed(catalogue.kinds, base.kinds if base else None)
    write_split(draft, "entities", entities, kept["entities"], changed, len(counts), 64)
    changed = catalogue.names_of(changed) if base else np.arange(len(owners))
    write_split(draft, "names", names, kept["names"], changed, len(owners), 8)


def _publish_words(
    draft: RemoteDraft,
    catalogue: CatalogueFiles,
    base: CatalogueFiles | None,
    more: tuple[str, ...],
    kept: int,
) -> None:
    columns = {name: catalogue.column(name) for name in (*_OF_WORDS, *more)}
    keep_first(draft, columns, kept)
    first = catalogue.words[:kept].to_pylist()
    write_table(draft.kept / WORDS_FILE, pa.table({"word": pa.array(first, catalogue.words.type)}))
    write_lookup(draft.kept, "kept-words", hash_keys(first), np.arange(kept))
    longest = pc.max(pc.binary_length(catalogue.words)).as_py()

    def words(rows: np.ndarray) -> np.ndarray:
        texts = np.array([text.encode() for text in catalogue.word_texts(rows)], f"S{longest}")
        return as_records(_rows(columns, rows) | {"text": texts})

    changed = _changed(catalogue.word_counts, base.word_counts if base else None)
    write_split(draft, "words", words, kept, changed, len(catalogue.words), 2)


def _keys(catalogue: CatalogueFiles, name: str) -> Keyed:
    keys, rows = read_keys(catalogue.folder, name).keyed
    is_read = np.ones(len(keys), bool)
    if name != "exact":
        is_read[MOST_ALIKE:] = keys[MOST_ALIKE:] != keys[:-MOST_ALIKE]
    return Keyed(keys[is_read], rows[is_read])


def _rows(columns: Mapping[str, np.ndarray], rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: column[rows] for name, column in columns.items()}


def _changed(new: np.ndarray, old: np.ndarray | None) -> np.ndarray:
    old = new[:0] if old is None else old
    return np.append(np.flatnonzero(new[: len(old)] != old), np.arange(len(old), len(new)))
