"""The names in a tantivy index: one segment, in which a name's number is its document's."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import attrgetter, itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import tantivy
from tantivy import Occur
from tantivy import Query as Native

from pivotlink.indexer.engines.batches import in_order
from pivotlink.indexer.engines.ranking import best_hits, hits_to_fetch
from pivotlink.indexer.engines.store import Hits
from pivotlink.indexer.query import Max, Query, Term
from pivotlink.textio.errors import PivotlinkError

# The most that tantivy allows, taken only as needed. It starts a second segment beyond this.
_WRITER_BYTES = 4_000_000_000

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("words", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("types", tokenizer_name="raw", index_option="basic")
    .build()
)


def write_names(folder: Path, batches: Iterable[pa.RecordBatch], total: int) -> None:
    folder.mkdir()
    index = tantivy.Index(_SCHEMA, str(folder))
    index.config_reader("manual")
    # A single thread numbers documents as they come. tantivy breaks ties by that number.
    writer = index.writer(_WRITER_BYTES, num_threads=1)
    try:
        for batch in in_order(batches, total):
            rows = zip(batch["words"].to_pylist(), batch["types"].to_pylist(), strict=True)
            for words, types in rows:
                document = tantivy.Document()
                document.add_text("words", words)
                for key in types or ():
                    document.add_text("types", key)
                _writing(writer.add_document, document)
        _writing(writer.commit)
    finally:
        with suppress(ValueError):  # a failed writer repeats its error here
            writer.wait_merging_threads()
    # tantivy leaves this file readable by its owner alone, unlike the rest.
    (folder / "meta.json").chmod(folder.stat().st_mode & 0o666)
    index.reload()
    searcher = index.searcher()
    if searcher.num_segments > 1 or searcher.num_docs != total:
        raise PivotlinkError(
            f"{total:,} names are more than an index in a folder can hold; "
            "build it on a server, with --index http://host:port/name"
        )


def _writing(step: Callable[..., int], *arguments: object) -> None:
    try:
        step(*arguments)
    except ValueError as error:  # how tantivy reports a full disk
        raise PivotlinkError(f"the index could not be written: {error}") from None


class NameSearcher:
    """Maps the index's files at once, so it keeps answering after they are unlinked."""

    def __init__(self, folder: Path) -> None:
        if os.access(folder, os.W_OK):
            self._searcher = _open(folder)
            return
        # Even a reader takes a lock file, so a read-only index is opened through links.
        with TemporaryDirectory() as links:
            for file in folder.glob("[!.]*"):
                Path(links, file.name).symlink_to(file.absolute())
            self._searcher = _open(Path(links))

    def search(self, queries: Sequence[Query], top: int, types: Sequence[str]) -> list[Hits]:
        limit = hits_to_fetch(top)
        wanted = Native.const_score_query(Native.term_set_query(_SCHEMA, "types", list(types)), 0)
        results = []
        for query in queries:
            native = _translate(query)
            if types:
                native = Native.boolean_query([(Occur.Must, native), (Occur.Must, wanted)])
            hits = self._searcher.search(native, limit, count=False).hits
            documents = map(attrgetter("doc"), map(itemgetter(1), hits))
            names = np.fromiter(documents, np.int64, len(hits))
            scores = np.fromiter(map(itemgetter(0), hits), np.float32, len(hits))
            results.append(best_hits(names, scores, top))
        return results


def _open(folder: Path) -> tantivy.Searcher:
    index = tantivy.Index.open(str(folder))
    index.config_reader("manual")
    return index.searcher()


def _translate(query: Query) -> Native:
    if isinstance(query, Term):
        native = Native.term_query(_SCHEMA, "words", query.word, "freq")
    elif isinstance(query, Max):
        native = Native.disjunction_max_query([_translate(clause) for clause in query.clauses])
    else:
        native = Native.boolean_query([(Occur.Should, _translate(c)) for c in query.clauses])
    return native if query.boost == 1 else Native.boost_query(native, query.boost)
