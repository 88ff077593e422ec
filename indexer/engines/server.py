"""An index on Elasticsearch or OpenSearch.

The user's name is an alias. Each build fills two indices, `NAME.pivotlink-names-GENERATION` and
`NAME.pivotlink-files-GENERATION`. The first one's mapping holds the record of both, so moving
the alias to it replaces everything at once.
"""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pivotlink.indexer.engines import remote
from pivotlink.indexer.engines.connection import INFIX, Connection, Refused
from pivotlink.indexer.engines.lease import Lease
from pivotlink.indexer.engines.mirror import Mirror, upload
from pivotlink.indexer.engines.store import (
    Hits,
    IndexReplaced,
    check_format,
    damaged,
    no_index,
    stamp,
)
from pivotlink.indexer.query import Query
from pivotlink.textio.errors import EngineError, PivotlinkError
from pivotlink.textio.progress import log

if TYPE_CHECKING:
    import pyarrow as pa

_MERGE_TIMEOUT = 4 * 3600


class ServerStore:
    def __init__(self, url: str) -> None:
        self._connection = Connection(url)

    @contextmanager
    def building(self) -> Iterator["ServerDraft"]:
        connection = self._connection
        _published(connection)
        with Lease(connection) as lease:
            _remove_leftovers(connection)
            generation, mirror = uuid.uuid4().hex, Mirror(connection)
            with mirror.draft(generation) as folder:
                draft = ServerDraft(connection, lease, mirror, generation, folder)
                try:
                    yield draft
                finally:
                    draft.discard()

    def manifest(self) -> dict[str, Any]:
        return self._record()["manifest"]

    def open(self) -> "ServerSnapshot":
        mirror = Mirror(self._connection)
        # Reading the record under the lock keeps a slow reader from pruning a newer generation.
        with mirror.locked():
            while True:
                record = self._record()
                with suppress(IndexReplaced), _unless_replaced(self._connection, record):
                    return ServerSnapshot(self._connection, mirror, record)

    def _record(self) -> dict[str, Any]:
        if (record := _published(self._connection)) is None:
            raise no_index(self._connection.url)
        return record


class ServerDraft:
    def __init__(
        self, connection: Connection, lease: Lease, mirror: Mirror, generation: str, folder: Path
    ) -> None:
        self.folder = folder
        self._connection, self._lease, self._mirror = connection, lease, mirror
        self._generation = generation
        self._names, self._files = _indices(connection, generation)
        self._may_be_published = False

    def add_names(self, batches: Iterable["pa.RecordBatch"], total: int) -> None:
        self._create(self._names, remote.NAME_FIELDS)
        remote.load_names(self._connection, self._names, batches, total)
        self._check_count(self._names, total, "names")
        log.info("Merging the index on the server")
        self._connection.call(
            lambda es: es.options(request_timeout=_MERGE_TIMEOUT).indices.forcemerge(
                index=self._names, max_num_segments=1
            )
        )

    def publish(self, manifest: dict[str, Any]) -> None:
        connection, both = self._connection, [self._names, self._files]
        self._lease.renew()
        self._create(self._files, remote.PROBE_FIELDS | {"data": {"type": "binary"}})
        connection.load(self._files, [remote.PROBE_DOCUMENT])
        files = upload(connection, self._files, self.folder)
        self._check_count(self._files, sum(file["chunks"] for file in files) + 1, "chunks")
        remote.score_factor(connection, self._files)

        connection.call(lambda es: es.indices.refresh(index=both))
        connection.call(lambda es: es.indices.flush(index=both))
        stats = connection.call(lambda es: es.indices.stats(index=both, metric="store"))
        size = stats["_all"]["primaries"]["store"]["size_in_bytes"]
        stamped = stamp(manifest, self._generation, connection.product, size)
        # As text, because a mapping does not keep JSON's order or number types.
        content = json.dumps({"manifest": stamped, "files": files})
        meta = {"pivotlink": {"format": stamped["format"], "record": content}}
        connection.call(lambda es: es.indices.put_mapping(index=self._names, meta=meta))
        # A stray write through the alias would change the scores, so writes are blocked.
        serving = {"auto_expand_replicas": "0-1", "blocks.write": True}
        connection.call(lambda es: es.indices.put_settings(index=both, settings=serving))

        with self._mirror.locked():
            self._mirror.adopt(self.folder, files)
            self._swap()
            self._mirror.prune(self._generation, files)
        with suppress(EngineError):  # the next build removes what this leaves
            _remove_leftovers(connection)

    def discard(self) -> None:
        """Remove the draft's indices, unless the alias may have moved to them."""
        if not self._may_be_published:
            with suppress(EngineError):  # the next build removes what this leaves
                _delete(self._connection, [self._names, self._files], patient=False)

    def _create(self, index: str, fields: dict[str, Any]) -> None:
        mappings = {"dynamic": "strict", "properties": fields}
        self._connection.create_index(index, {"refresh_interval": -1}, mappings)

    def _check_count(self, index: str, sent: int, unit: str) -> None:
        self._connection.call(lambda es: es.indices.refresh(index=index))
        found = self._connection.call(lambda es: es.count(index=index))["count"]
        if found != sent:
            self._lease.renew()
            raise EngineError(
                f"{self._connection.server} holds {found:,} of the {sent:,} {unit} sent to it; "
                "check its log and build again"
            )

    def _swap(self) -> None:
        connection = self._connection
        self._lease.renew()
        actions: list[dict[str, Any]] = [{"add": {"index": self._names, "alias": connection.name}}]
        if old := _published(connection):
            actions.append({"remove_index": {"index": _indices(connection, _generation(old))[0]}})
        # From here a lost reply proves nothing: the server may still carry out the request.
        self._may_be_published = True
        failure = EngineError(f"{connection.server} has not confirmed the new index")
        try:
            connection.call(lambda es: es.indices.update_aliases(actions=actions))
        except Refused as error:  # also the answer to a repeat of a request that worked
            failure = error
        current = _published(connection)
        if not current or _generation(current) != self._generation:
            self._may_be_published = not isinstance(failure, Refused) or failure.status >= 500
            raise failure


class ServerSnapshot:
    def __init__(self, connection: Connection, mirror: Mirror, record: dict[str, Any]) -> None:
        self._connection, self._record = connection, record
        self.manifest = record["manifest"]
        # Never the alias, which may move to names that these side files do not describe.
        names, files = _indices(connection, _generation(record))
        self._names = remote.NameSearcher(connection, names, remote.score_factor(connection, files))
        self.folder = mirror.fetch(_generation(record), files, record["files"])

    def search(self, queries: Sequence[Query], top: int, types: Sequence[str] = ()) -> list[Hits]:
        with _unless_replaced(self._connection, self._record):
            return self._names.search(queries, top, types)


def _indices(connection: Connection, generation: str) -> tuple[str, str]:
    prefix = f"{connection.name}{INFIX}"
    return f"{prefix}names-{generation}", f"{prefix}files-{generation}"


def _generation(record: dict[str, Any]) -> str:
    return record["manifest"]["generation"]


def _published(connection: Connection, patient: bool = True) -> dict[str, Any] | None:
    """Return the current record, or None if the name is free. Refuse anything else by the name."""
    try:
        indices = connection.call(lambda es: es.indices.get_mapping(index=connection.name), patient)
    except Refused as error:
        if error.kind != "index_not_found_exception":
            raise
        return None
    with suppress(ValueError, KeyError, TypeError):
        [(index, description)] = indices.items()
        meta = description["mappings"]["_meta"]["pivotlink"]
        check_format(meta["format"], connection.url)
        record = json.loads(meta["record"])
        if index == _indices(connection, _generation(record))[0]:
            return record
    if not all(isinstance(index, dict) and "mappings" in index for index in indices.values()):
        raise connection.not_a_search_server()
    raise PivotlinkError(
        f"{connection.url} is an index or alias that pivotlink did not make; use another name"
    )


def _remove_leftovers(connection: Connection) -> None:
    """Delete every generation but the published one."""
    prefix = f"{connection.name}{INFIX}"
    found = connection.call(lambda es: es.indices.get_alias(index=f"{prefix}*"))
    record = _published(connection)
    current = _indices(connection, _generation(record)) if record else ()
    ours = re.compile(re.escape(prefix) + "(names|files)-[0-9a-f]{32}")
    for index in found:
        if ours.fullmatch(index) and index not in current:
            _delete(connection, [index])


def _delete(connection: Connection, indices: list[str], patient: bool = True) -> None:
    connection.call(lambda es: es.indices.delete(index=indices, ignore_unavailable=True), patient)


@contextmanager
def _unless_replaced(connection: Connection, record: dict[str, Any]) -> Iterator[None]:
    """Tell a generation that a build deleted, which fails in many ways, from other failures."""
    try:
        yield
    except PivotlinkError as error:
        current = record
        with suppress(EngineError):
            current = _published(connection, patient=False) or {}
        if not current:
            raise no_index(connection.url) from None
        if _generation(current) != _generation(record):
            raise IndexReplaced(f"{connection.url} has been rebuilt; open it again") from None
        if isinstance(error, Refused) and error.kind == "index_not_found_exception":
            raise damaged(connection.url, "its companion index of side files is missing") from None
        raise
