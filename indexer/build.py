"""Turns a merged catalogue into searchable names and the arrays that describe them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.analysis import (
    MAX_INITIALS,
    MINOR_WORDS,
    AnalysedNames,
    analyse_names,
    number_value,
)
from pivotlink.indexer.catalogue import (
    CLASS_KIND,
    ENTITIES_FILE,
    NAMES_FILE,
    WORDS_FILE,
    map_table,
    take,
)
from pivotlink.indexer.engines.store import Draft
from pivotlink.indexer.lookup import hash_keys, write_lookup
from pivotlink.indexer.type_keys import type_keys
from pivotlink.textio.arrays import map_array, places_in_runs
from pivotlink.textio.progress import progress


def index_names(draft: Draft) -> None:
    """Fill the engine and write what `Catalogue` opens, from the two merged tables."""
    folder = draft.folder
    entities, names = map_table(folder / ENTITIES_FILE), map_table(folder / NAMES_FILE)
    owners = names["entity"].to_numpy()
    fame = _fame(entities["popularity"].to_numpy())
    alias_counts, kinds = entities["alias_count"].to_numpy(), entities["kind"].to_numpy()
    if fame.any():
        # No source counts how often a class is meant, yet a class is as common as a noun.
        fame[(kinds == CLASS_KIND) & (fame == 0)] = np.quantile(fame[fame > 0], 0.9)
    _save(folder, fame=fame, alias_counts=alias_counts, kinds=kinds)
    _save(folder, name_entities=owners, name_roles=names["role"].to_numpy())

    analysed = []
    with progress("Splitting names", len(names), "names") as bar:
        for texts in names["text"].chunks:
            analysed.append(analyse_names(texts))
            bar.update(len(texts))
    _save(
        folder,
        before_comma=np.concatenate([batch.before_comma for batch in analysed]),
        before_bracket=np.concatenate([batch.before_bracket for batch in analysed]),
    )
    draft.add_names(_documents(entities, names, analysed), len(names))
    _write_exact_names(folder, analysed)
    worth = np.exp(fame / 2) + np.log1p(alias_counts, dtype=np.float32)
    words = _write_words(folder, analysed, worth[owners])
    analysed.clear()
    _write_initials(folder, words)


def _fame(popularity: np.ndarray) -> np.ndarray:
    """Minus the log of the share of entities at least as popular, so that any unit will do."""
    _, level, counts = np.unique(popularity, return_inverse=True, return_counts=True)
    at_least = np.cumsum(counts[::-1])[::-1]
    return np.log(len(popularity) / at_least).astype(np.float32)[level]


def _documents(
    entities: pa.Table, names: pa.Table, analysed: list[AnalysedNames]
) -> Iterator[pa.RecordBatch]:
    start = 0
    for batch, (words, _, _) in zip(names.to_batches(), analysed, strict=True):
        owners = batch["entity"].to_numpy()
        yield pa.record_batch(
            {
                "name": np.arange(start, start + len(batch), dtype=np.uint32),
                "words": words,
                "id": take(entities["id"], owners),
                "text": batch["text"],
                "types": type_keys(take(entities["types"], owners)),
            }
        )
        start += len(batch)


def _write_exact_names(folder: Path, analysed: list[AnalysedNames]) -> None:
    """Key each name by its words run together, both with its qualifier and without."""
    keys, rows, start = [], [], 0
    for words, _, before_bracket in analysed:
        keys.append(hash_keys(pc.replace_substring(words, " ", "").to_pylist()))
        rows.append(np.arange(start, start + len(words), dtype=np.uint32))
        qualified = np.flatnonzero(before_bracket <= pc.count_substring(words, " ").to_numpy())
        heads = zip(words.take(qualified).to_pylist(), before_bracket[qualified], strict=True)
        keys.append(hash_keys("".join(name.split(" ")[:count]) for name, count in heads))
        rows.append((start + qualified).astype(np.uint32))
        start += len(words)
    write_lookup(folder, "exact", np.concatenate(keys), np.concatenate(rows))


def _write_words(folder: Path, analysed: list[AnalysedNames], worth: np.ndarray) -> pa.Array:
    """Number the words, most useful first, and write each name as word numbers."""
    split = pa.chunked_array([pc.split_pattern(batch.words, " ") for batch in analysed])
    lengths = pc.list_value_length(split).to_numpy()
    encoded = pc.dictionary_encode(pc.list_flatten(split))
    del split
    found = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    order = np.argsort(-np.bincount(found, np.repeat(worth, lengths)), kind="stable")
    words = encoded.chunks[-1].dictionary.take(order).cast(pa.large_string())
    name_words = np.argsort(order).astype(np.uint32)[found]
    texts = words.to_pylist()
    _save(
        folder,
        name_starts=np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32),
        name_words=name_words,
        word_counts=np.bincount(name_words).astype(np.uint32),
        word_numbers=np.fromiter(map(number_value, texts), np.int64),
    )
    write_lookup(folder, "words", hash_keys(texts), np.arange(len(texts)))
    with pa.ipc.new_file(str(folder / WORDS_FILE), pa.schema({"word": words.type})) as file:
        file.write(pa.record_batch({"word": words}))
    return words


def _write_initials(folder: Path, words: pa.Array) -> None:
    """Key names by the first letters of their main words, as `initials_key` packs them."""
    first = pc.utf8_slice_codeunits(words, 0, 1).to_pylist()
    letters = np.array([ord(c) if "a" <= c <= "z" else 255 for c in first], np.uint8)
    letters[pc.is_in(words, pa.array(MINOR_WORDS, words.type)).to_numpy(zero_copy_only=False)] = 0
    starts, name_words, heads = (
        map_array(folder / f"{name}.npy")
        for name in ("name_starts", "name_words", "before_bracket")
    )
    keys, rows = [], []
    for start in range(0, len(heads), 500_000):
        lengths = heads[start : start + 500_000]
        owners = np.repeat(np.arange(len(lengths)), lengths)
        initials = letters[name_words[starts[start + owners] + places_in_runs(lengths)]]
        owners, initials = owners[initials > 0], initials[initials > 0]
        counts = np.bincount(owners, minlength=len(lengths))
        packed = np.zeros((len(lengths), MAX_INITIALS), np.uint8)
        packed[owners, np.minimum(places_in_runs(counts), MAX_INITIALS - 1)] = initials
        usable = (counts >= 2) & (counts <= MAX_INITIALS) & (packed < 255).all(axis=1)
        keys.append(packed[usable].view("<u8").ravel())
        rows.append((start + np.flatnonzero(usable)).astype(np.uint32))
    write_lookup(folder, "initials", np.concatenate(keys), np.concatenate(rows))


def _save(folder: Path, **arrays: np.ndarray) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
