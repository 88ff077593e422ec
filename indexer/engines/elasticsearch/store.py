"""An index on Elasticsearch or OpenSearch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pivotlink.indexer.engines.elasticsearch.alias import (
    published,
    remove_leftovers,
    unless_replaced,
)
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.elasticsearch.decisions import ServerDecisions
from pivotlink.indexer.engines.elasticsearch.generation import ServerDraft, ServerSnapshot
from pivotlink.indexer.engines.elasticsearch.lease import Lease
from pivotlink.indexer.engines.elasticsearch.mapping import LAYOUT
from pivotlink.indexer.engines.elasticsearch.mirror import Mirror
from pivotlink.indexer.engines.store import IndexReplaced, Store, damaged, no_index


class ServerStore(Store):
    def __init__(self, url: str) -> None:
        self._connection = Connection(url, ", or name a folder with --index, which needs no server")
        self.decisions = ServerDecisions(self._connection)

    def is_outdated(self) -> bool:
        return self._record().get("layout") != LAYOUT

    def verify(self) -> None:
        while True:
            with suppress(IndexReplaced):
                return self.open(reread=True).verify()

    @contextmanager
    def _drafting(self, is_update: bool) -> Iterator[ServerDraft]:
        connection = self._connection
        published(connection)  # refuses a name that is not ours
        mirror = Mirror(connection.url)
        with Lease(connection, mirror.root) as lease, mirror.drafts() as folder:
            remove_leftovers(connection)
            draft = ServerDraft(
                connection, lease, mirror, folder, self.open() if is_update else None
            )
            try:
                yield draft
            finally:
                draft.discard()

    def open(self, reread: bool = False) -> ServerSnapshot:
        connection, mirror = self._connection, Mirror(self._connection.url)
        # Reading the record under the lock keeps a slow reader from pruning a newer generation.
        with mirror.locked():
            while True:
                record = self._record()
                generation = record["manifest"]["generation"]
                with suppress(IndexReplaced), unless_replaced(connection, generation):
                    return ServerSnapshot(connection, mirror, record, reread)

    def _record(self) -> dict[str, Any]:
        if (current := published(self._connection)) is None:
            raise no_index(self._connection.url)
        if current.record is None:
            raise damaged(self._connection.url, "its record is not as pivotlink wrote it")
        return current.record
