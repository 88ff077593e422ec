"""One generation on a server. An update starts from clones, which share the old one's files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pivotlink.indexer.engines.elasticsearch import alias
from pivotlink.indexer.engines.elasticsearch import names as remote
from pivotlink.indexer.engines.elasticsearch.chunks import CHUNK_FIELDS, Chunks, upload
from pivotlink.indexer.engines.elasticsearch.connection import Connection, Refused
from pivotlink.indexer.engines.elasticsearch.lease import Lease
from pivotlink.indexer.engines.elasticsearch.mapping import (
    IS_ENTITY,
    LAYOUT,
    NAME_MAPPING,
    NAME_SETTINGS,
)
from pivotlink.indexer.engines.elasticsearch.mirror import Mirror, cache_errors
from pivotlink.indexer.engines.elasticsearch.pages import PAGE_FIELDS, PagedTable, page_documents
from pivotlink.indexer.engines.elasticsearch.reader import ServerReader
from pivotlink.indexer.engines.generation import SIDE_FILES, Draft, Generation
from pivotlink.indexer.engines.query import Query
from pivotlink.indexer.engines.ranking import Ranked
from pivotlink.indexer.engines.remote import KEPT_FILES
from pivotlink.indexer.engines.store import damaged, seal, stamp
from pivotlink.textio.errors import EngineError
from pivotlink.textio.progress import log

_MERGE_TIMEOUT = 4 * 3600
# Updates merge their names into one more segment for this many, and leave the first alone.
_ADDED_PER_SEGMENT = 250_000
# The servers' default limit on the values in a filter.
_MOST_HIDDEN = 65_536


class ServerSnapshot(Generation):
    def __init__(
        self, connection: Connection, mirror: Mirror, record: dict[str, Any], reread: bool
    ) -> None:
        self._connection, self._generation = connection, record["manifest"]["generation"]
        # Never the alias, which may move to names that these side files do not describe.
        self.indices = names, files = alias.indices(connection, self._generation)
        self._names = remote.NameSearcher(connection, names, remote.score_factor(connection, files))
        self.chunks = Chunks(connection, files, record["listing"])
        self._mirror, tables = mirror, record.get("tables")
        self._has_all = not tables
        wanted = _is_kept if tables else bool
        root = mirror.fetch(self._generation, record["files"], wanted, self.chunks, reread)
        super().__init__(root, record)
        if tables:
            kept = root / KEPT_FILES
            self.remote = ServerReader(connection, self._generation, tables, kept, self._side_file)

    @property
    def folder(self) -> Path:
        if not self._has_all:
            self._download(bool)
            self._has_all = True
        return super().folder

    def verify(self) -> None:
        """Read what is on the server, not just the local copy."""
        sent = self.name_count, _companions(self.chunks, self.record.get("tables", {}))
        with alias.unless_replaced(self._connection, self._generation):
            self.chunks.verify()
            for index, count, unit in zip(self.indices, sent, ("names", "pieces"), strict=True):
                if (found := self._connection.count(index)) != count:
                    cause = f"it has {found:,} {unit} instead of {count:,}"
                    raise damaged(self._connection.url, cause)

    def _side_file(self, name: str) -> Path:
        self._download(f"{SIDE_FILES}/{name}".__eq__)
        return super().folder / name

    def _download(self, wanted: Callable[[str], bool]) -> None:
        with self._mirror.locked(), alias.unless_replaced(self._connection, self._generation):
            # This fails if the generation has gone, whose copy would push out a newer one's.
            self._connection.count(self.indices[1])
            self._mirror.fetch(self._generation, self.record["files"], wanted, self.chunks)

    def _best(self, queries: Sequence[Query], limit: int, types: Sequence[str]) -> list[Ranked]:
        with alias.unless_replaced(self._connection, self._generation):
            return self._names.search(queries, limit, types)


class ServerDraft(Draft):
    """Also its own `remote`."""

    def __init__(
        self,
        connection: Connection,
        lease: Lease,
        mirror: Mirror,
        parent: Path,
        base: ServerSnapshot | None,
    ) -> None:
        with cache_errors():
            super().__init__(parent, base)
        self._connection, self._lease, self._mirror = connection, lease, mirror
        self._names, self._files_index = alias.indices(connection, self.generation)
        self._old = alias.published(connection)
        old_record = self._old.record if self._old else None
        self._shards = connection.shards or (old_record["shards"] if old_record else 1)
        self._may_be_published = False
        self.remote, self.kept = self, self.root / KEPT_FILES
        self._tables: dict[str, PagedTable] | None = None

    def put_rows(
        self,
        table: str,
        numbers: np.ndarray,
        count: int,
        page_rows: int,
        rows: Callable[[np.ndarray], list[bytes]],
    ) -> None:
        tables = self._companion()
        own = tables.setdefault(
            table, PagedTable(number=len(tables), page_rows=page_rows, first=0, end=0)
        )
        if len(pages := np.unique(numbers // own["page_rows"])):
            own["first"] = own["first"] if own["end"] else int(pages[0])
            own["end"] = max(own["end"], int(pages[-1]) + 1)
            documents = page_documents(own, pages, count, rows)
            self._connection.load_batches(self._files_index, documents, overwrite=True)

    def _publish(self, manifest: dict[str, Any]) -> None:
        connection, both = self._connection, [self._names, self._files_index]
        self._lease.renew()
        with cache_errors():
            chunks = self._upload()
        remote.score_factor(connection, self._files_index)

        connection.call(lambda es: es.indices.refresh(index=both))
        connection.call(lambda es: es.indices.flush(index=both))
        stats = connection.call(lambda es: es.indices.stats(index=both, metric="store"))
        size = stats["_all"]["primaries"]["store"]["size_in_bytes"]
        stamped = stamp(manifest, self.generation, connection.product, size)
        # As text, because a mapping does not keep JSON's order or number types.
        record = seal(
            stamped,
            self._name_count,
            self._files,
            listing=chunks.listing,
            tables=self._tables,
            **self._layout,
        )
        meta = {"pivotlink": record}
        connection.call(lambda es: es.indices.put_mapping(index=self._names, meta=meta))
        # A stray write through the alias would change the scores, so writes are blocked.
        serving = {"auto_expand_replicas": "0-1", "blocks.write": True}
        connection.call(lambda es: es.indices.put_settings(index=both, settings=serving))

        with self._mirror.locked():
            self._swap()
            with suppress(OSError):  # the files are then downloaded
                self.root = self._mirror.adopt(self.root)
                self.note_whole()

    def discard(self) -> None:
        """Remove the draft's indices, unless the alias may have moved to them."""
        if not self._may_be_published:
            with suppress(EngineError):  # the next build removes what this leaves
                self._connection.delete_indices([self._names, self._files_index], patient=False)

    def _add(self, batches: Iterator[pa.RecordBatch], total: int) -> None:
        self._lease.renew()
        connection, count, segments = self._connection, self._name_count + total, 1
        if self._kept:
            self._layout = {k: self._kept.record[k] for k in ("shards", "built_names", "layout")}
            if self._layout["shards"] != self._shards:
                log.warning("An update keeps the number of shards; build again to change it")
            connection.clone_index(self._kept.indices[0], self._names)
            segments = 2 + (count - self._layout["built_names"]) // _ADDED_PER_SEGMENT
        else:
            self._layout = {"shards": self._shards, "built_names": total, "layout": LAYOUT}
            self._create(self._names, NAME_MAPPING, number_of_shards=self._shards, **NAME_SETTINGS)
        remote.load_names(connection, self._names, batches)
        self._check_count(self._names, count, "names")
        log.info("Merging the index on the server")
        connection.call(
            lambda es: es.options(request_timeout=_MERGE_TIMEOUT).indices.forcemerge(
                index=self._names, max_num_segments=segments
            )
        )

    def _companion(self) -> dict[str, PagedTable]:
        """Make the companion index when it is first needed, and return its tables."""
        if self._tables is None:
            if self._kept:
                self._connection.clone_index(self._kept.indices[1], self._files_index)
            else:
                fields = remote.PROBE_FIELDS | CHUNK_FIELDS | PAGE_FIELDS
                self._create(self._files_index, {"dynamic": "strict", "properties": fields})
                self._connection.load(self._files_index, [remote.PROBE_DOCUMENT])
            self._tables = deepcopy(self._kept.record["tables"]) if self._kept else {}
        return self._tables

    def _upload(self) -> Chunks:
        files, tables, unchanged, held = self._complete_files(), self._companion(), {}, set()
        if old := self._kept:
            same = [name for name, file in old.record["files"].items() if files.get(name) == file]
            unchanged, held = {name: old.chunks.by_file[name] for name in same}, old.chunks.ids
        chunks = upload(self._connection, self._files_index, self.root, files, unchanged, held)
        self._check_count(self._files_index, _companions(chunks, tables), "pieces")
        return chunks

    def _create(self, index: str, mapping: dict[str, Any], /, **settings: Any) -> None:
        self._connection.create_index(index, {"refresh_interval": -1} | settings, mapping)

    def _check_count(self, index: str, sent: int, unit: str) -> None:
        self._connection.call(lambda es: es.indices.refresh(index=index))
        if (found := self._connection.count(index)) != sent:
            self._lease.renew()
            raise EngineError(
                f"{self._connection.server} holds {found:,} of the {sent:,} {unit} sent to it; "
                "check its log and build again"
            )

    def _aliases(self) -> list[dict[str, Any]]:
        """Return the actions that give people a view of the current names, and of the entities."""
        hidden = {"must_not": {"terms": {"name": self._removed[:_MOST_HIDDEN].tolist()}}}
        names: dict[str, Any] = {"alias": self._connection.name}
        entities = {"alias": alias.of_entities(self._connection.name), "filter": IS_ENTITY}
        if len(self._removed):
            names["filter"] = {"bool": hidden}
            entities["filter"] = {"bool": hidden | {"filter": IS_ENTITY}}
        return [{"add": {"index": self._names} | one} for one in (names, entities)]

    def _swap(self) -> None:
        connection = self._connection
        older = alias.other_indices(connection, self.generation)
        self._lease.renew()
        # This also refuses a name that somebody has taken meanwhile.
        old = alias.published(connection)
        if old and old != self._old:
            raise EngineError(f"{connection.url} has changed during this build; run it again")
        if old:  # this fails the whole request if another generation has come in between
            older.add(alias.indices(connection, old.generation)[0])
        actions = [*self._aliases(), *({"remove_index": {"index": index}} for index in older)]
        # From here a lost reply proves nothing: the server may still carry out the request.
        self._may_be_published = True
        failure = EngineError(f"{connection.server} has not confirmed the new index")
        try:
            connection.call(lambda es: es.indices.update_aliases(actions=actions))
        except Refused as error:  # also the answer to a repeat of a request that worked
            failure = error
        current = alias.published(connection)
        if not current or current.generation != self.generation:
            self._may_be_published = not isinstance(failure, Refused) or failure.status >= 500
            raise failure


def _is_kept(name: str) -> bool:
    return not name.startswith(f"{SIDE_FILES}/")


def _companions(chunks: Chunks, tables: Mapping[str, PagedTable]) -> int:
    """Count a companion index's documents, with the one that shows the scale of scores."""
    return 1 + len(chunks.ids) + sum(table["end"] - table["first"] for table in tables.values())
