"""A catalogue on a server. A reader keeps none of its texts, and only its best-known rows."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from cachetools import LRUCache

from pivotlink.indexer.catalogue.analysis import MAX_NAME_WORDS
from pivotlink.indexer.catalogue.arrow_tables import map_table
from pivotlink.indexer.catalogue.catalogue import WORDS_FILE, Catalogue, exact_keys
from pivotlink.indexer.catalogue.fields import BETWEEN_VALUES, FIELDS_FILE, Fields
from pivotlink.indexer.catalogue.lookup import Amended, hash_keys, read_keys
from pivotlink.indexer.catalogue.server_lookup import REMEMBERED_KEYS, ServerKeys
from pivotlink.indexer.catalogue.split import SplitColumn, SplitTable
from pivotlink.indexer.engines.elasticsearch.mapping import field_keys
from pivotlink.indexer.engines.remote import Remote
from pivotlink.textio.arrays import map_array, places_in_runs

SUMMARY_FILE = "summary.json"

_REMEMBERED_DOCUMENTS = 40_000

_Documents = list[dict[str, Any]]


class Summary(NamedTuple):
    """The catalogue's `Outline`, after the rows of each table and those of them that are kept."""

    counts: dict[str, int]
    kept: dict[str, int]
    buckets: dict[str, int]
    field_varieties: dict[str, int]
    most_prominence: float
    type_counts: list[tuple[str, int]]
    has_unnamed_fields: bool
    commonest_words: list[int]
    some_described: list[int]


def read_summary(kept: Path) -> Summary:
    summary = Summary(**json.loads((kept / SUMMARY_FILE).read_bytes()))
    return summary._replace(type_counts=[(name, count) for name, count in summary.type_counts])


class ServerCatalogue(Catalogue):
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self.folder = kept = remote.kept
        self._summary = summary = read_summary(kept)
        self._entities, self._names, self._words = (
            SplitTable(remote, name, summary.kept[name], summary.counts[name])
            for name in ("entities", "names", "words")
        )
        self._names.on_fetch = self._remember_entities
        self._labels, self._name_counts, self._lengths = (
            self.column(name) for name in ("labels", "name_counts", "lengths")
        )
        self._starts, self._name_words = (
            map_array(kept / f"name_{part}.npy") for part in ("starts", "words")
        )
        self._kept_words = map_table(kept / WORDS_FILE)["word"].chunk(0)
        self._kept_word_keys = read_keys(kept, "kept-words")
        self._word_keys = self.lookup("words")
        self.fields = _ServerFields(remote, summary, self._entity_documents)
        self._recent: LRUCache[int, dict[str, Any]] = LRUCache(_REMEMBERED_DOCUMENTS)
        self._lock = threading.Lock()
        super().__init__()

    def expect_wordings(
        self, wordings: Iterable[Sequence[str]], with_first_names: bool = False
    ) -> None:
        names = self.exact.first_rows(exact_keys(islice(wordings, REMEMBERED_KEYS)))
        if with_first_names:
            self._names.expect(names)

    def expect_names(self, names: Iterable[np.ndarray], with_words: bool = True) -> None:
        numbers = _joined(names)
        self._names.expect(numbers)
        if with_words and self._words.kept < self._words.count:
            self._words.expect(self.words_of(numbers, self.lengths(numbers)))

    def expect_words(self, words: Iterable[np.ndarray]) -> None:
        self._words.expect(_joined(words))

    def expect_texts(
        self, names: Iterable[np.ndarray] = (), entities: Iterable[np.ndarray] = ()
    ) -> None:
        wanted = _joined([*names, self.labels_of(_joined(entities))])
        self._documents(wanted[:_REMEMBERED_DOCUMENTS])

    @property
    def outline(self) -> Summary:
        return self._summary

    def column(self, name: str) -> SplitColumn:
        [table] = (one for one in (self._entities, self._names, self._words) if one.has(name))
        return table.column(name)

    def lookup(self, name: str) -> Amended:
        built = ServerKeys(self._remote, name, self._summary.buckets[name])
        return Amended(built, self.folder, name)

    def texts(self, names: np.ndarray) -> list[str]:
        return [document["text"] for document in self._documents(names)]

    def lengths(self, names: np.ndarray) -> np.ndarray:
        return self._lengths[names].astype(np.uint32)

    def words_of(self, names: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        places = np.repeat(self._starts.take(names, mode="clip"), lengths) + places_in_runs(lengths)
        words = self._name_words.take(places, mode="clip")
        if (is_beyond := names >= self._names.kept).any():
            is_wanted = np.arange(MAX_NAME_WORDS) < lengths[is_beyond, None]
            fetched = self._names.beyond("words", names[is_beyond])
            words[np.repeat(is_beyond, lengths)] = fetched[is_wanted]
        return words

    def word_texts(self, words: np.ndarray) -> list[str]:
        texts = self._kept_words.take(np.minimum(words, self._words.kept - 1)).to_pylist()
        if len(beyond := np.flatnonzero(words >= self._words.kept)):
            for place, text in zip(beyond, self._words.beyond("text", words[beyond]), strict=True):
                texts[place] = text.decode()
        return texts

    def find_words(self, forms: Sequence[str], below: int | None = None) -> np.ndarray:
        words = self._kept_word_keys.first_rows(keys := hash_keys(forms))
        if (below or self._words.count) > self._words.kept:
            words[words < 0] = self._word_keys.first_rows(keys[words < 0])
        return self._in_use(words)

    def labels_of(self, entities: np.ndarray) -> np.ndarray:
        return self._labels[entities.astype(np.int64)].astype(np.int64)

    def name_counts(self, entities: np.ndarray) -> np.ndarray:
        return self._name_counts[entities.astype(np.int64)].astype(np.int64)

    def _field(self, name: str, entities: np.ndarray) -> list[Any]:
        documents = self._entity_documents(entities)
        if name == "types":
            return [list(document.get("type_names", ())) for document in documents]
        return [document.get(name) for document in documents]

    def _with_id_starting(self, start: str) -> Iterator[np.ndarray]:
        return self._remote.entities_with("id", start, as_start=True)

    def _with_type(self, key: str) -> np.ndarray:
        return _joined(self._remote.entities_with("types", key))

    def _remember_entities(self, names: np.ndarray) -> None:
        """A name's row brings its entity's along, which spares a request."""
        entities, firsts = np.unique(names["name_entities"].astype(np.int64), return_index=True)
        self._entities.remember(entities, names["entity"][firsts])

    def _entity_documents(self, entities: np.ndarray) -> _Documents:
        return self._documents(self.labels_of(entities))

    def _documents(self, names: np.ndarray) -> _Documents:
        numbers = names.tolist()
        with self._lock:
            found = {name: self._recent[name] for name in numbers if name in self._recent}
        if new := sorted(set(numbers).difference(found)):
            fresh = dict(zip(new, self._remote.documents(new), strict=True))
            with self._lock:
                self._recent.update(fresh)
            found |= fresh
        return [found[name] for name in numbers]


class _ServerFields(Fields):
    """An entity's fields are in its document. Comparing a row's takes the table of them all."""

    def __init__(
        self, remote: Remote, summary: Summary, documents: Callable[[np.ndarray], _Documents]
    ) -> None:
        self._remote, self._varieties, self._documents = remote, summary.field_varieties, documents
        self.names, self.height = list(self._varieties), summary.counts["entities"]
        self._keys = field_keys(self.names)
        self._downloaded: pa.Table | None = None

    @property
    def _table(self) -> pa.Table:
        if self._downloaded is None:
            self._downloaded = map_table(self._remote.side_file(FIELDS_FILE))
        return self._downloaded

    def of(self, entities: np.ndarray) -> list[dict[str, str]]:
        if not self.names:
            return [{} for _ in entities]
        keys = [(name, self._keys[name]) for name in self.names]
        cells = (document.get("fields", {}) for document in self._documents(entities))
        return [
            {name: BETWEEN_VALUES.join(own[key]) for name, key in keys if key in own}
            for own in cells
        ]

    def variety(self, name: str) -> int:
        return self._varieties[name]


def _joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Return the distinct numbers, ascending, without the -1 that stands for none."""
    numbers = np.sort(np.concatenate([[-1], *parts], dtype=np.int64, casting="unsafe"))
    return numbers[1:][np.diff(numbers) > 0]
