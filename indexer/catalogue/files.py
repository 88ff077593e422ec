"""A whole catalogue, memory-mapped: an index in a folder, or one that is being built or updated."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.arrow_tables import ColdTable, map_table
from pivotlink.indexer.catalogue.catalogue import (
    ENTITIES_FILE,
    NAMES_FILE,
    REMOVED_KIND,
    WORDS_FILE,
    Catalogue,
    Outline,
)
from pivotlink.indexer.catalogue.fields import Fields, has_unnamed_fields
from pivotlink.indexer.catalogue.lookup import Lookup, hash_keys
from pivotlink.indexer.catalogue.type_keys import type_key
from pivotlink.textio.arrays import map_array, places_in_runs

_BEST_KNOWN, _SOME = 500_000, 16
_COMMON_WORDS = 3000


class CatalogueFiles(Catalogue):
    prominence: np.ndarray
    alias_counts: np.ndarray
    kinds: np.ndarray
    name_entities: np.ndarray
    name_roles: np.ndarray
    before_comma: np.ndarray
    before_bracket: np.ndarray
    word_counts: np.ndarray
    word_numbers: np.ndarray
    ids: Lookup
    exact: Lookup
    initials: Lookup

    def __init__(self, folder: Path, base: Path | None = None) -> None:
        """`base` has the unchanged files, if `folder` is an update that is being written."""
        self.folder, self._base = folder, base
        self._entities, self._names = map(ColdTable, (folder / ENTITIES_FILE, folder / NAMES_FILE))
        self.entities, self.name_texts = self._entities.table, self._names.table["text"]
        self.words = map_table(folder / WORDS_FILE)["word"].chunk(0)
        self.name_starts, self.name_words = self.column("name_starts"), self.column("name_words")
        self.word_lookup = self.lookup("words")
        self.fields = Fields(folder)
        self._type_counts: list[tuple[str, int]] | None = None
        super().__init__()

    @property
    def outline(self) -> Outline:
        return self

    @property
    def most_prominence(self) -> float:
        return float(self.prominence.max())

    @property
    def type_counts(self) -> list[tuple[str, int]]:
        # Python 3.11's `cached_property` takes a lock, which a fork could leave held.
        if self._type_counts is None:
            types = pc.list_flatten(self.entities["types"].filter(self.kinds != REMOVED_KIND))
            pairs = zip(*(one.to_pylist() for one in pc.value_counts(types).flatten()), strict=True)
            self._type_counts = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
        return self._type_counts

    @property
    def has_unnamed_fields(self) -> bool:
        return has_unnamed_fields(self.folder)

    @property
    def commonest_words(self) -> list[int]:
        counts = self.word_counts.astype(np.int64)
        return np.argsort(-counts, kind="stable")[:_COMMON_WORDS].tolist()

    @property
    def some_described(self) -> list[int]:
        described = pc.indices_nonzero(pc.is_valid(self.entities["description"][:_BEST_KNOWN]))
        found = self.present(np.union1d(described.to_numpy(), self.fields.filled(_BEST_KNOWN)))
        return found[:: max(1, len(found) // _SOME)][:_SOME].tolist()

    def column(self, name: str) -> np.ndarray:
        return map_array(self.folder / f"{name}.npy")

    def lookup(self, name: str) -> Lookup:
        return Lookup(self.folder, name, self._base)

    def texts(self, names: np.ndarray) -> list[str]:
        return self._names.values("text", names)

    def lengths(self, names: np.ndarray) -> np.ndarray:
        return self.name_starts[names + 1] - self.name_starts[names]

    def words_of(self, names: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.name_words[
            np.repeat(self.name_starts[names], lengths) + places_in_runs(lengths)
        ]

    def word_texts(self, words: np.ndarray) -> list[str]:
        return self.words.take(words).to_pylist()

    def find_words(self, forms: Sequence[str], below: int | None = None) -> np.ndarray:
        return self._in_use(self.word_lookup.first_rows(hash_keys(forms)))

    def labels_of(self, entities: np.ndarray) -> np.ndarray:
        return self.name_entities.searchsorted(entities.astype(self.name_entities.dtype))

    def name_counts(self, entities: np.ndarray) -> np.ndarray:
        return self.labels_of(entities + 1) - self.labels_of(entities)

    def _field(self, name: str, entities: np.ndarray) -> list[Any]:
        return self._entities.values(name, entities)

    def _with_id_starting(self, start: str) -> list[np.ndarray]:
        return [pc.indices_nonzero(pc.starts_with(self.entities["id"], start)).to_numpy()]

    def _with_type(self, key: str) -> np.ndarray:
        types: pa.ChunkedArray = self.entities["types"]
        matches = pc.equal(type_key(pc.list_flatten(types)), key)
        return pc.list_parent_indices(types).filter(matches).to_numpy()
