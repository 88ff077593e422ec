"""One build at a time on a server, whichever machines the builds run on.

The builder keeps rewriting one document. A newcomer that sees it change gives way; one that sees
it stand still takes over from a build that was killed. No two clocks are compared. On the
killed build's own machine, a file lock shows at once that it has ended.
"""

import threading
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from pivotlink.indexer.engines.elasticsearch.connection import INFIX, Connection
from pivotlink.indexer.engines.elasticsearch.mirror import cache_errors
from pivotlink.textio.errors import EngineError
from pivotlink.textio.progress import log

RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 30.0


class Lease:
    def __init__(self, connection: Connection, local: Path) -> None:
        """Files named after `local` keep track of the builds that this machine starts."""
        self._connection = connection
        self._index = f"{connection.name}{INFIX}lock"
        self._holder = {"holder": uuid.uuid4().hex}
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._local_lock = FileLock(local.with_suffix(".building"), blocking=False)
        self._local_holders = local.with_suffix(".holders")

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            with cache_errors():
                try:
                    on_failure.enter_context(self._local_lock)
                except Timeout:
                    raise self._taken() from None
                with self._local_holders.open("a") as holders:
                    print(self._holder["holder"], file=holders)
                ended = self._local_holders.read_text()
            # With a replica, the lease outlives a node.
            replicated = {"auto_expand_replicas": "0-1"}
            self._connection.create_index(self._index, replicated, {"enabled": False})
            # A killed build's last renewal may land between our reading and our writing.
            expired = None
            while not self._write(over=expired):
                expired = self._wait_for_expiry(ended)
            on_failure.pop_all()
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        try:
            self._renewer.join()
            with suppress(EngineError, OSError):  # the next build then takes the lease over
                if self._is_ours(self._read(patient=False)):
                    self._connection.delete_indices([self._index], patient=False)
                self._local_holders.unlink()
        finally:
            self._local_lock.release()

    def renew(self, patient: bool = True) -> None:
        """Raise unless this build still holds the lease, which then starts afresh."""
        # A write also fails when the renewing thread got in between.
        while self._is_ours(lease := self._read(patient)):
            if self._write(lease, patient):
                return
        raise EngineError(
            f"this build stalled, and another took over {self._connection.url}; run it again"
        )

    def _keep_renewing(self) -> None:
        while not self._ended.wait(RENEW_SECONDS):
            with suppress(EngineError):  # the build itself checks before it publishes
                self.renew(patient=False)

    def _wait_for_expiry(self, ended: str) -> dict[str, Any] | None:
        first = self._read()
        # The ended holders include this one, whose first write may have been sent twice.
        if first is None or first["_source"]["holder"] in ended:
            return first
        log.info(
            "Waiting up to %.0f s to see whether an earlier build of %s is still running",
            EXPIRY_SECONDS,
            self._connection.url,
        )
        deadline = time.monotonic() + EXPIRY_SECONDS
        while time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 2)
            if (latest := self._read()) is None:
                return None
            if latest != first:
                raise self._taken()
        return first

    def _is_ours(self, lease: dict[str, Any] | None) -> bool:
        return lease is not None and lease["_source"] == self._holder

    def _read(self, patient: bool = True) -> dict[str, Any] | None:
        return self._connection.call(lambda es: es.get(index=self._index, id="lease"), patient, 404)

    def _write(self, over: dict[str, Any] | None, patient: bool = True) -> bool:
        """Claim the lease, unless it has changed since `over` was read."""
        claim: dict[str, Any] = {"op_type": "create"}
        if over:
            claim = {"if_seq_no": over["_seq_no"], "if_primary_term": over["_primary_term"]}
        claim.update(index=self._index, id="lease", document=self._holder)
        return self._connection.call(lambda es: es.index(**claim), patient, 409) is not None

    def _taken(self) -> EngineError:
        return EngineError(
            f"another build is writing to {self._connection.url}; wait until it ends"
        )
