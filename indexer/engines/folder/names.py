"""The names in a tantivy index, whose segments each hold a run of name numbers in order.

tantivy breaks ties by segment, but lists segments by size and merges them in any order, which drops
tied names that a server returns. So each is written as an index of its own, and the list of them in
`meta.json` is ours. Recent additions share the last segment, which every update writes anew.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import tantivy
from tantivy import Occur
from tantivy import Query as Native

from pivotlink.indexer.engines.query import Max, Query, Term
from pivotlink.indexer.engines.ranking import Ranked
from pivotlink.textio.errors import PivotlinkError

# A segment ends at either limit, which bounds the writer's memory.
SEGMENT_NAMES = 8_000_000
_SEGMENT_BYTES = 400_000_000
# The most names that an update indexes again, in order to keep the segments few.
RECENT_NAMES = 250_000

# The most that tantivy allows, taken only as needed. It starts a second segment beyond this.
_WRITER_BYTES = 4_000_000_000
_META = "meta.json"
_RECENT = "recent.arrow"


def _text_field(name: str, **indexing: object) -> dict[str, Any]:
    options = {"indexing": indexing, "stored": False, "fast": False}
    return {"name": name, "type": "text", "options": options}


_FIELDS = [
    _text_field("words", record="freq", fieldnorms=True, tokenizer="whitespace"),
    _text_field("types", record="basic", fieldnorms=False, tokenizer="raw"),
]


def write_names(
    folder: Path, batches: Iterator[pa.RecordBatch], total: int, base: Path | None
) -> list[str]:
    """Index names after those in `base`, and return the files needed from there."""
    folder.mkdir()
    segments = _read_segments(base) if base else []
    if base and not total:
        list(batches)  # checks that there are none
        return [file.name for file in base.glob("[!.]*")]
    if base:
        if (base / _RECENT).exists():
            total += segments.pop()["max_doc"]
        batches = _after_recent(base, batches, folder if total <= RECENT_NAMES else None)
    kept = [file.name for one in segments if base for file in base.glob(f"{_stem(one)}.*")]
    for first in batches:
        segments.append(_write_segment(folder, _one_segment(chain([first], batches))))
    _write_meta(folder, segments)
    return kept


def _after_recent(
    base: Path, batches: Iterable[pa.RecordBatch], keep_in: Path | None
) -> Iterator[pa.RecordBatch]:
    schema = pa.schema({"words": pa.large_string(), "types": pa.large_list(pa.large_string())})
    batches = (batch.select(schema.names).cast(schema) for batch in batches)
    if (base / _RECENT).exists():
        batches = chain(pa.ipc.open_stream((base / _RECENT).read_bytes()), batches)
    if keep_in:
        table = pa.Table.from_batches(batches, schema).combine_chunks()
        batches = table.to_batches(10_000)
        if table.nbytes < _SEGMENT_BYTES // 2:  # so that they fill one segment
            with pa.ipc.new_stream(str(keep_in / _RECENT), schema) as stream:
                stream.write_table(table, 10_000)
    return iter(batches)


def _one_segment(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, list[str] | None]]:
    names = size = 0
    for batch in batches:
        words, types = batch["words"], batch["types"]
        yield from zip(words.to_pylist(), types.to_pylist(), strict=True)
        names, size = names + len(batch), size + words.nbytes + types.nbytes
        if names >= SEGMENT_NAMES or size >= _SEGMENT_BYTES:
            return


def _write_segment(folder: Path, rows: Iterable[tuple[str, list[str] | None]]) -> dict[str, Any]:
    with _scratch(folder) as scratch:
        segment = _write_index(scratch, rows)
        for file in scratch.glob(f"{_stem(segment)}.*"):
            file.rename(folder / file.name)
    return segment


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    """Yield a folder for tantivy, which reads it once more in the background after opening it.

    That makes a lock file, so the folder is moved out of its reach before it is removed.
    """
    with TemporaryDirectory(dir=parent) as outer:
        (folder := Path(outer, "open")).mkdir()
        try:
            yield folder
        finally:
            folder.rename(Path(outer, "closed"))


def _write_index(folder: Path, rows: Iterable[tuple[str, list[str] | None]]) -> dict[str, Any]:
    _write_meta(folder, [])
    index = _writing(tantivy.Index.open, str(folder))
    index.config_reader("manual")
    # A single thread numbers documents as they come. tantivy breaks ties by that number.
    writer = _writing(index.writer, _WRITER_BYTES, 1)
    try:
        for words, types in rows:
            document = tantivy.Document()
            document.add_text("words", words)
            for key in types or ():
                document.add_text("types", key)
            try:
                _writing(writer.add_document, document)
            except PivotlinkError:
                _writing(writer.commit)  # this says only that a thread has died; commit says why
                raise
        _writing(writer.commit)
    finally:
        with suppress(ValueError):  # a failed writer repeats its error here
            writer.wait_merging_threads()
    segment, *others = _read_segments(folder)
    if others:
        raise PivotlinkError(
            "these names have too many different words for an index in a folder; "
            "build it on a server, with --index http://host:port/name"
        )
    return segment


def _writing(step: Callable[..., Any], *arguments: object) -> Any:
    try:
        return step(*arguments)
    except ValueError as error:  # how tantivy reports a full disk
        raise PivotlinkError(f"the index could not be written: {error}") from None


def _stem(segment: dict[str, Any]) -> str:
    return segment["segment_id"].replace("-", "")


def _read_segments(folder: Path) -> list[dict[str, Any]]:
    return json.loads((folder / _META).read_bytes())["segments"]


def _write_meta(folder: Path, segments: list[dict[str, Any]]) -> None:
    (folder / _META).write_text(json.dumps({"segments": segments, "schema": _FIELDS, "opstamp": 0}))


class NameSearcher:
    """Maps the index's files at once, so it keeps answering after they are unlinked."""

    def __init__(self, folder: Path) -> None:
        self._starts = np.cumsum([0] + [one["max_doc"] for one in _read_segments(folder)])[:-1]
        if os.access(folder, os.W_OK):
            self._open(folder)
            return
        # Even a reader takes a lock file, so a read-only index is opened through links.
        with _scratch(None) as links:
            for file in folder.glob("[!.]*"):
                (links / file.name).symlink_to(file.absolute())
            self._open(links)

    def search(self, queries: Sequence[Query], limit: int, types: Sequence[str]) -> list[Ranked]:
        natives = self._translate(queries)
        if types:
            keys = Native.term_set_query(self._schema, "types", list(types))
            wanted = Occur.Must, Native.const_score_query(keys, 0)
            natives = [Native.boolean_query([(Occur.Must, one), wanted]) for one in natives]
        return [self._unpack(self._searcher.search(one, limit, False).hits) for one in natives]

    def _open(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        index.config_reader("manual")
        self._schema, self._searcher = index.schema, index.searcher()
        for field in _FIELDS:  # its first use takes a lock, which a fork could leave held
            self._searcher.doc_freq(field["name"], "")

    def _translate(self, queries: Sequence[Query]) -> list[Native]:
        schema, term, boosted = self._schema, Native.term_query, Native.boost_query
        natives = []
        for query in queries:
            if isinstance(query, Term):
                native = term(schema, "words", query.word, "freq")
            elif isinstance(query, Max):
                native = Native.disjunction_max_query(self._translate(query.clauses))
            else:
                clauses = self._translate(query.clauses)
                native = Native.boolean_query([(Occur.Should, one) for one in clauses])
            natives.append(native if query.boost == 1 else boosted(native, query.boost))
        return natives

    def _unpack(self, hits: list[tuple[float, tantivy.DocAddress]]) -> Ranked:
        count, addresses = len(hits), list(map(itemgetter(1), hits))
        names = np.fromiter(map(attrgetter("doc"), addresses), np.int64, count)
        if len(self._starts) > 1:
            segments = np.fromiter(map(attrgetter("segment_ord"), addresses), np.intp, count)
            names += self._starts[segments]
        return names, np.fromiter(map(itemgetter(0), hits), np.float32, count)
