"""An index's entities, names and words, memory-mapped.

Entities are numbered with classes first and then the best known; names follow their entities'
order, each label before its aliases; words are numbered with the most useful first.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.analysis import MINOR_WORDS
from pivotlink.indexer.lookup import Lookup, hash_keys
from pivotlink.indexer.sources.iris import other_spellings
from pivotlink.indexer.type_keys import type_key
from pivotlink.textio.arrays import map_array
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import clean, has_surrogates

ENTITIES_FILE = "entities.arrow"
NAMES_FILE = "names.arrow"
WORDS_FILE = "words.arrow"

LABEL_ROLE, ALIAS_ROLE, LENT_ROLE = range(3)
ENTITY_KIND, CLASS_KIND, CATEGORY_KIND = range(3)


class Catalogue:
    def __init__(self, folder: Path) -> None:
        def array(name: str) -> np.ndarray:
            return map_array(folder / f"{name}.npy")

        self.entities = map_table(folder / ENTITIES_FILE)
        self.fame = array("fame")
        self.alias_counts = array("alias_counts")
        self.kinds = array("kinds")

        self.name_texts = map_table(folder / NAMES_FILE)["text"]
        self.name_entities = array("name_entities")
        self.name_roles = array("name_roles")
        self.name_starts = array("name_starts")
        self.name_words = array("name_words")
        self.before_comma = array("before_comma")
        self.before_bracket = array("before_bracket")
        self.exact = Lookup(folder, "exact")
        self.initials = Lookup(folder, "initials")

        self.words = map_table(folder / WORDS_FILE)["word"].chunk(0)
        self.word_counts = array("word_counts")
        self.word_numbers = array("word_numbers")
        self._word_lookup = Lookup(folder, "words")
        self.minor_words = self.find_words(MINOR_WORDS)
        self._typed: dict[str, np.ndarray] = {}

    def find_entities(self, ids: Sequence[str]) -> dict[str, int]:
        """Return the numbers of the ids that are here, as written or as the same IRI."""
        spellings = {id_: (id_, *other_spellings(id_)) for id_ in ids if not has_surrogates(id_)}
        wanted = pa.array({text for texts in spellings.values() for text in texts}, pa.string())
        rows = pc.indices_nonzero(pc.is_in(self.entities["id"], wanted)).to_numpy()
        here = dict(zip(take(self.entities["id"], rows).to_pylist(), rows.tolist(), strict=True))
        return {
            id_: here[text]
            for id_, texts in spellings.items()
            for text in texts[::-1]
            if text in here
        }

    def aliases(self, entity: int) -> tuple[str, ...]:
        bounds = np.array([entity, entity + 1], self.name_entities.dtype)
        names = np.arange(*self.name_entities.searchsorted(bounds))
        return tuple(take(self.name_texts, names[self.name_roles[names] == ALIAS_ROLE]).to_pylist())

    @cached_property
    def type_counts(self) -> list[tuple[str, int]]:
        counts = pc.value_counts(pc.list_flatten(self.entities["types"]))
        pairs = zip(*(column.to_pylist() for column in counts.flatten()), strict=True)
        return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))

    def find_words(self, forms: Sequence[str]) -> np.ndarray:
        """Return each folded word's number, or -1."""
        return self._word_lookup.first_rows(hash_keys(forms))

    def exact_names(self, forms: Sequence[str]) -> np.ndarray:
        """Return the names spelled like these folded words, spaces and qualifiers aside."""
        return self.exact.rows(hash_keys(["".join(forms)])[0])

    def idf(self, words: np.ndarray) -> np.ndarray:
        """Return about the weight that BM25 gives each word."""
        return np.log1p(len(self.name_entities) / (self.word_counts[words] + 0.5))

    def of_types(self, types: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """Return the types' keys, and for each entity whether it has any of them."""
        keys = type_key(pa.array(map(clean, types), pa.string())).to_pylist()
        allowed = np.zeros(len(self.entities), bool)
        for key in keys:
            allowed[self._entities_of_type(key)] = True
        if not allowed.any():
            raise PivotlinkError(
                f"no entity in this index has the type {' or '.join(map(clean, types))}"
            )
        return keys, allowed

    def _entities_of_type(self, key: str) -> np.ndarray:
        if key in self._typed:
            return self._typed[key]
        types = self.entities["types"]
        matches = pc.equal(type_key(pc.list_flatten(types)), key)
        found = pc.list_parent_indices(types).filter(matches).to_numpy()
        if len(found):
            self._typed[key] = found
        return found


def map_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def take(column: pa.ChunkedArray, rows: np.ndarray) -> pa.Array:
    """Return some rows of a column. Arrow's own `take` would first copy the whole of it."""
    rows = rows.astype(np.int64)
    starts = np.cumsum([0, *map(len, column.chunks)])
    chunks = starts.searchsorted(rows, "right") - 1
    places = rows - starts[chunks]
    order = np.argsort(chunks, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(chunks[order])) + 1)
    parts = [column.chunk(chunks[g[0]] if len(g) else 0).take(places[g]) for g in groups]
    return pa.concat_arrays(parts).take(np.argsort(order))
