"""Turns a merged catalogue into searchable names and the arrays that describe them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pivotlink.indexer.catalogue.analysis import number_value
from pivotlink.indexer.catalogue.arrow_tables import map_table, write_table
from pivotlink.indexer.catalogue.catalogue import (
    CLASS_KIND,
    ENTITIES_FILE,
    NAMES_FILE,
    REMOVED_KIND,
    WORDS_FILE,
)
from pivotlink.indexer.catalogue.documents import add_names
from pivotlink.indexer.catalogue.fields import write_fields
from pivotlink.indexer.catalogue.lookup import hash_keys, write_lookup
from pivotlink.indexer.catalogue.merge import read_details
from pivotlink.indexer.catalogue.name_study import NameStudy
from pivotlink.indexer.engines.generation import Draft
from pivotlink.textio.arrays import save_arrays

_BLOCK = 250_000


def index_names(draft: Draft) -> None:
    """Fill the engine and write what `Catalogue` opens, from the merged tables."""
    folder = draft.folder
    entities, names = map_table(folder / ENTITIES_FILE), map_table(folder / NAMES_FILE)
    owners = names["entity"].to_numpy()
    alias_counts, kinds = entities["alias_count"].to_numpy(), entities["kind"].to_numpy()
    prominence = prominence_of(entities["popularity"].to_numpy(), kinds)
    save_arrays(folder, fame=prominence, alias_counts=alias_counts, kinds=kinds)
    save_arrays(folder, name_entities=owners, name_roles=names["role"].to_numpy())
    write_lookup(folder, "ids", hash_keys(each_text(entities["id"])), np.arange(len(entities)))
    write_fields(folder, entities["id"], read_details(folder))

    study = NameStudy(names["text"], np.arange(len(names), dtype=np.uint32))
    save_arrays(folder, before_comma=study.before_comma, before_bracket=study.before_bracket)
    add_names(draft, entities, names, study)
    write_lookup(folder, "exact", *study.exact_keys())
    write_lookup(folder, "initials", *study.initials_keys())
    worth = np.exp(prominence / 2) + np.log1p(alias_counts, dtype=np.float32)
    _write_words(folder, study, worth[owners])


def prominence_of(popularity: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Minus the log of the share of entities at least as popular, so that any unit will do."""
    present = kinds != REMOVED_KIND
    levels, counts = np.unique(popularity[present], return_counts=True)
    at_least = np.cumsum(counts[::-1])[::-1]
    prominence = np.zeros(len(popularity), np.float32)
    prominence[present] = np.log(at_least[0] / at_least)[levels.searchsorted(popularity[present])]
    if prominence.any():
        # No source counts how often a class is meant, yet a class is as common as a noun.
        common = np.quantile(prominence[prominence > 0], 0.9)
        prominence[(kinds == CLASS_KIND) & (prominence == 0)] = common
    return prominence


def each_text(column: pa.Array | pa.ChunkedArray) -> Iterator[str]:
    for start in range(0, len(column), _BLOCK):
        yield from column.slice(start, _BLOCK).to_pylist()


def _write_words(folder: Path, study: NameStudy, worth: np.ndarray) -> None:
    """Number the words, most useful first, and write each name as word numbers."""
    usefulness = np.bincount(study.word_rows, np.repeat(worth, study.lengths))
    order = np.argsort(-usefulness, kind="stable")
    words = study.vocabulary.take(order)
    name_words = np.argsort(order).astype(np.uint32)[study.word_rows]
    save_arrays(
        folder,
        name_starts=np.insert(np.cumsum(study.lengths, dtype=np.uint32), 0, 0),
        name_words=name_words,
        word_counts=np.bincount(name_words).astype(np.uint32),
        word_numbers=np.fromiter(map(number_value, each_text(words)), np.int64),
    )
    write_lookup(folder, "words", hash_keys(each_text(words)), np.arange(len(words)))
    write_table(folder / WORDS_FILE, pa.table({"word": words}))
