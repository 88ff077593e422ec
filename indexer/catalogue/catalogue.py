"""An index's entities, names and words, wherever they are kept.

Entities are numbered with classes first and then the best known; names follow their entities'
order, each label before its aliases; words are numbered with the most useful first. What an update
adds comes last, and what it removes stays, as entities of `REMOVED_KIND` and words in no name.
"""

# ruff: noqa: B027 (the `expect_` calls do nothing for files)

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from pivotlink.indexer.catalogue.analysis import MINOR_WORDS
from pivotlink.indexer.catalogue.fields import Fields
from pivotlink.indexer.catalogue.lookup import Keys, hash_keys
from pivotlink.indexer.catalogue.split import Column
from pivotlink.indexer.catalogue.type_keys import type_key
from pivotlink.indexer.sources.iris import other_spellings
from pivotlink.textio.arrays import places_in_runs
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log
from pivotlink.textio.tokens import clean, has_surrogates

ENTITIES_FILE = "entities.arrow"
NAMES_FILE = "names.arrow"
WORDS_FILE = "words.arrow"

LABEL_ROLE, ALIAS_ROLE, LENT_ROLE = range(3)
ENTITY_KIND, CLASS_KIND, CATEGORY_KIND, REMOVED_KIND = range(4)


class Catalogue(ABC):
    """All that ranking and linking read. Every call and column takes a batch of numbers.

    On a server any of them may cost a request. Code that works on one mention at a time first
    tells the `expect_` calls what the whole batch will need.
    """

    folder: Path  # of the files that this machine has
    fields: Fields

    def __init__(self) -> None:
        self.prominence = self.column("fame")  # see `prominence_of`
        self.alias_counts, self.kinds = self.column("alias_counts"), self.column("kinds")
        self.name_entities, self.name_roles = (
            self.column("name_entities"),
            self.column("name_roles"),
        )
        self.before_comma = self.column("before_comma")
        self.before_bracket = self.column("before_bracket")
        self.word_counts, self.word_numbers = (
            self.column("word_counts"),
            self.column("word_numbers"),
        )
        self.ids, self.exact, self.initials = map(self.lookup, ("ids", "exact", "initials"))
        self.minor_words = self.find_words(MINOR_WORDS)
        self._hides_descriptions = False
        self._typed: dict[str, np.ndarray] = {}

    def expect_wordings(
        self, wordings: Iterable[Sequence[str]], with_first_names: bool = False
    ) -> None:
        """Get ready for `exact_names` of each."""

    def expect_names(self, names: Iterable[np.ndarray], with_words: bool = True) -> None:
        """Get ready for the columns of these names, of their entities and of their words."""

    def expect_words(self, words: Iterable[np.ndarray]) -> None:
        """Get ready for the columns of these words."""

    def expect_texts(
        self, names: Iterable[np.ndarray] = (), entities: Iterable[np.ndarray] = ()
    ) -> None:
        """Get ready for the `texts` of these names, and for all that is said of these entities."""

    @property
    @abstractmethod
    def outline(self) -> "Outline": ...

    @abstractmethod
    def column(self, name: str) -> Column:
        """Return an array with a row for each entity, name or word, by the name of its file."""

    @abstractmethod
    def lookup(self, name: str) -> Keys: ...

    @abstractmethod
    def texts(self, names: np.ndarray) -> list[str]: ...

    @abstractmethod
    def lengths(self, names: np.ndarray) -> np.ndarray:
        """Return the number of words in each name."""

    @abstractmethod
    def words_of(self, names: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return so many of the first words of each name, end to end."""

    @abstractmethod
    def word_texts(self, words: np.ndarray) -> list[str]: ...

    @abstractmethod
    def find_words(self, forms: Sequence[str], below: int | None = None) -> np.ndarray:
        """Return each folded word's number, or -1. So may be any number that is not `below`."""

    @abstractmethod
    def labels_of(self, entities: np.ndarray) -> np.ndarray:
        """Return the numbers of the entities' first names."""

    @abstractmethod
    def name_counts(self, entities: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _field(self, name: str, entities: np.ndarray) -> list[Any]: ...

    @abstractmethod
    def _with_id_starting(self, start: str) -> Iterable[np.ndarray]: ...

    @abstractmethod
    def _with_type(self, key: str) -> np.ndarray: ...

    def find_entities(self, ids: Sequence[str]) -> dict[str, int]:
        """Return the numbers of the ids that are here, as written or as the same IRI."""
        asked = [
            (id_, text)
            for id_ in ids
            if not has_surrogates(id_)
            for text in (id_, *other_spellings(id_))[::-1]
        ]
        rows = self.ids.first_rows(hash_keys(text for _, text in asked))
        here = iter(self.field("id", rows[rows >= 0]))
        return {
            id_: row
            for (id_, text), row in zip(asked, rows.tolist(), strict=True)
            if row >= 0 and next(here) == text
        }

    def ids_starting_with(self, start: str, most: int) -> list[str]:
        parts = map(self.present, self._with_id_starting(start))
        return self.field("id", np.fromiter(islice(chain.from_iterable(parts), most), np.int64))

    def present(self, entities: np.ndarray) -> np.ndarray:
        return entities[self.kinds[entities] != REMOVED_KIND]

    def field(self, name: str, entities: np.ndarray) -> list[Any]:
        """Return the "id", "label", "description", "qid" or "types" of some entities."""
        if name == "description" and self._hides_descriptions:
            return [None] * len(entities)
        return self._field(name, entities)

    def keep_only_fields(self, names: Sequence[str]) -> None:
        """Neither show nor compare any other field from now on."""
        for name in set(names).difference(self.fields.keep_only(names)):
            log.warning("The catalogue has no field %r", name)
        if self.outline.has_unnamed_fields:
            self._hides_descriptions = True
            log.warning(
                "Descriptions are withheld: release 0.1.0 put this catalogue's further columns "
                "in them. Build the index again to keep those apart as fields"
            )

    def about(self, entities: np.ndarray) -> list[str | None]:
        """Return each entity's description and then its fields, to read a context against."""
        pairs = zip(self.field("description", entities), self.fields.of(entities), strict=True)
        return ["; ".join(filter(None, [text, *own.values()])) or None for text, own in pairs]

    def names_of(self, entities: np.ndarray) -> np.ndarray:
        counts = self.name_counts(entities)
        return np.repeat(self.labels_of(entities), counts) + places_in_runs(counts)

    def aliases(self, entity: int) -> tuple[str, ...]:
        names = self.names_of(np.array([entity]))
        return tuple(self.texts(names[self.name_roles[names] == ALIAS_ROLE]))

    def exact_names(self, forms: Sequence[str]) -> np.ndarray:
        """Return the names spelled like these folded words, spaces and qualifiers aside."""
        return self.exact.rows(exact_keys([forms])[0])

    def idf(self, words: np.ndarray) -> np.ndarray:
        """Return about the weight that BM25 gives each word."""
        return np.log1p(len(self.name_entities) / (self.word_counts[words] + 0.5))

    def of_types(self, types: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """Return the types' keys, and for each entity whether it has any of them."""
        keys = type_key(pa.array(map(clean, types), pa.string())).to_pylist()
        allowed = np.zeros(len(self.kinds), bool)
        for key in keys:
            allowed[self._entities_of_type(key)] = True
        if not allowed.any():
            raise PivotlinkError(
                f"no entity in this index has the type {' or '.join(map(clean, types))}"
            )
        return keys, allowed

    def _in_use(self, words: np.ndarray) -> np.ndarray:
        """Put -1 for the words whose names have all been removed."""
        return np.where(self.word_counts[np.maximum(words, 0)] > 0, words, -1)

    def _entities_of_type(self, key: str) -> np.ndarray:
        if key in self._typed:
            return self._typed[key]
        if len(found := self.present(self._with_type(key))):
            self._typed[key] = found
        return found


class Outline(Protocol):
    """What takes a pass over the whole catalogue. A server's index has it ready."""

    @property
    def most_prominence(self) -> float: ...

    @property
    def type_counts(self) -> list[tuple[str, int]]: ...

    @property
    def has_unnamed_fields(self) -> bool: ...

    @property
    def commonest_words(self) -> list[int]:
        """A few thousand, the most used first."""

    @property
    def some_described(self) -> list[int]:
        """A few entities with a description or a field, evenly spread over the best known."""


def exact_keys(wordings: Iterable[Sequence[str]]) -> np.ndarray:
    return hash_keys(map("".join, wordings))


def standing(kinds: np.ndarray, prominence: np.ndarray, alias_counts: np.ndarray) -> np.ndarray:
    """Return a number for each entity that is higher the earlier a build would place it."""
    # Floats that are not negative have the order of their bits.
    bits = prominence.view(np.uint32).astype(np.int64)
    return (kinds == CLASS_KIND) << 56 | bits << 24 | np.minimum(alias_counts, (1 << 24) - 1)
