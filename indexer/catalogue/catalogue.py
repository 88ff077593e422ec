"""An index's entities, names and words, memory-mapped.

Entities are numbered with classes first and then the best known; names follow their entities'
order, each label before its aliases; words are numbered with the most useful first. What an update
adds comes last, and what it removes stays, as entities of `REMOVED_KIND` and words in no name.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.analysis import MINOR_WORDS
from pivotlink.indexer.catalogue.arrow_tables import ColdTable, map_table
from pivotlink.indexer.catalogue.fields import Fields, has_unnamed_fields
from pivotlink.indexer.catalogue.lookup import Lookup, hash_keys
from pivotlink.indexer.catalogue.type_keys import type_key
from pivotlink.indexer.sources.iris import other_spellings
from pivotlink.textio.arrays import map_array, places_in_runs
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log
from pivotlink.textio.tokens import clean, has_surrogates

ENTITIES_FILE = "entities.arrow"
NAMES_FILE = "names.arrow"
WORDS_FILE = "words.arrow"

LABEL_ROLE, ALIAS_ROLE, LENT_ROLE = range(3)
ENTITY_KIND, CLASS_KIND, CATEGORY_KIND, REMOVED_KIND = range(4)


class Catalogue:
    def __init__(self, folder: Path, base: Path | None = None) -> None:
        """`base` has the unchanged files, if `folder` is an update that is being written."""

        def array(name: str) -> np.ndarray:
            return map_array(folder / f"{name}.npy")

        self.folder = folder
        self._entities, self._names = map(ColdTable, (folder / ENTITIES_FILE, folder / NAMES_FILE))
        self.entities = self._entities.table
        self.fields, self._hides_descriptions = Fields(folder), False
        self.ids = Lookup(folder, "ids", base)
        self.prominence = array("fame")  # see `prominence_of`
        self.alias_counts = array("alias_counts")
        self.kinds = array("kinds")

        self.name_texts = self._names.table["text"]
        self.name_entities = array("name_entities")
        self.name_roles = array("name_roles")
        self.name_starts = array("name_starts")
        self.name_words = array("name_words")
        self.before_comma = array("before_comma")
        self.before_bracket = array("before_bracket")
        self.exact = Lookup(folder, "exact", base)
        self.initials = Lookup(folder, "initials", base)

        self.words = map_table(folder / WORDS_FILE)["word"].chunk(0)
        self.word_counts = array("word_counts")
        self.word_numbers = array("word_numbers")
        self.word_lookup = Lookup(folder, "words", base)
        self.minor_words = self.find_words(MINOR_WORDS)
        self._typed: dict[str, np.ndarray] = {}
        self._type_counts: list[tuple[str, int]] | None = None

    def find_entities(self, ids: Sequence[str]) -> dict[str, int]:
        """Return the numbers of the ids that are here, as written or as the same IRI."""
        asked = [
            (id_, text)
            for id_ in ids
            if not has_surrogates(id_)
            for text in (id_, *other_spellings(id_))[::-1]
        ]
        rows = self.ids.first_rows(hash_keys(text for _, text in asked))
        here = self.field("id", np.maximum(rows, 0))
        return {
            id_: row
            for (id_, text), row, found in zip(asked, rows.tolist(), here, strict=True)
            if row >= 0 and found == text
        }

    def ids_starting_with(self, start: str, most: int) -> list[str]:
        rows = pc.indices_nonzero(pc.starts_with(self.entities["id"], start)).to_numpy()
        return self.field("id", rows[self.kinds[rows] != REMOVED_KIND][:most].astype(np.int64))

    def field(self, name: str, entities: np.ndarray) -> list[Any]:
        """Return one column of `entities`, such as "description", for some entities."""
        if name == "description" and self._hides_descriptions:
            return [None] * len(entities)
        return self._entities.values(name, entities)

    def keep_only_fields(self, names: Sequence[str]) -> None:
        """Neither show nor compare any other field from now on."""
        for name in set(names).difference(self.fields.keep_only(names)):
            log.warning("The catalogue has no field %r", name)
        if has_unnamed_fields(self.folder):
            self._hides_descriptions = True
            log.warning(
                "Descriptions are withheld: release 0.1.0 put this catalogue's further columns "
                "in them. Build the index again to keep those apart as fields"
            )

    def about(self, entities: np.ndarray) -> list[str | None]:
        """Return each entity's description and then its fields, to read a context against."""
        pairs = zip(self.field("description", entities), self.fields.of(entities), strict=True)
        return ["; ".join(filter(None, [text, *own.values()])) or None for text, own in pairs]

    def texts(self, names: np.ndarray) -> list[str]:
        return self._names.values("text", names)

    def labels_of(self, entities: np.ndarray) -> np.ndarray:
        """Return the numbers of the entities' first names."""
        return self.name_entities.searchsorted(entities.astype(self.name_entities.dtype))

    def names_of(self, entities: np.ndarray) -> np.ndarray:
        starts = self.labels_of(entities)
        counts = self.labels_of(entities + 1) - starts
        return np.repeat(starts, counts) + places_in_runs(counts)

    def aliases(self, entity: int) -> tuple[str, ...]:
        names = self.names_of(np.array([entity]))
        return tuple(self.texts(names[self.name_roles[names] == ALIAS_ROLE]))

    @property
    def type_counts(self) -> list[tuple[str, int]]:
        # Python 3.11's `cached_property` takes a lock, which a fork could leave held.
        if self._type_counts is None:
            types = pc.list_flatten(self.entities["types"].filter(self.kinds != REMOVED_KIND))
            pairs = zip(*(one.to_pylist() for one in pc.value_counts(types).flatten()), strict=True)
            self._type_counts = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
        return self._type_counts

    def find_words(self, forms: Sequence[str]) -> np.ndarray:
        """Return each folded word's number, or -1."""
        words = self.word_lookup.first_rows(hash_keys(forms))
        return np.where(self.word_counts[words] > 0, words, -1)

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
        found = found[self.kinds[found] != REMOVED_KIND]
        if len(found):
            self._typed[key] = found
        return found


def standing(kinds: np.ndarray, prominence: np.ndarray, alias_counts: np.ndarray) -> np.ndarray:
    """Return a number for each entity that is higher the earlier a build would place it."""
    # Floats that are not negative have the order of their bits.
    bits = prominence.view(np.uint32).astype(np.int64)
    return (kinds == CLASS_KIND) << 56 | bits << 24 | np.minimum(alias_counts, (1 << 24) - 1)
