"""Sends a command's outcomes to the server as they come."""

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from pivotlink.runs.outcome import Outcome
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log

BULK_BYTES = 2 << 20

current_recorder: "ContextVar[Recorder | None]" = ContextVar("recorder", default=None)


class Recorder:
    """A server that fails part way ends the recording, and not the command's work."""

    def __init__(self, url: str, about: dict[str, str]) -> None:
        # The server's client is slow to import, and most commands do without it.
        from pivotlink.runs.store import RunStore

        self._store, self._about = RunStore(url), about
        self._run: dict[str, str] = {}
        self._waiting: list[tuple[str, bytes]] = []
        self._waiting_bytes = self._sent = 0
        self.has_failed = False

    def begin(self, generation: Callable[[], str]) -> None:
        """`generation` tells which build of the index is answering."""
        self._store.prepare()
        self._generation = generation

    def add(self, outcome: Outcome) -> None:
        # An evaluation starts over on a replaced index, and must not count twice in one run.
        if (generation := self._generation()) != self._run.get("generation"):
            self.end_run()
            self._start_run(generation)
        if self.has_failed:
            return
        number = self._sent + len(self._waiting) + 1
        fields = self._run | {"number": number} | outcome.to_dict()
        body = json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace")
        self._waiting.append((f"{self._run['run']}-{number}", body))
        self._waiting_bytes += len(body)
        if self._waiting_bytes >= BULK_BYTES:
            self._send()

    def end_run(self) -> None:
        self._send()
        if self._sent:
            run, url = self._run["run"], self._store.url
            log.info(f"Recorded {self._sent:,} result(s) in {url} as the run {run}")

    def _start_run(self, generation: str) -> None:
        now = datetime.now(UTC)
        name = f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}"
        self._run = self._about | {"run": name, "time": now.isoformat(), "generation": generation}
        self._sent = 0

    def _send(self) -> None:
        documents, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if not documents:
            return
        try:
            self._store.add(documents)
            self._sent += len(documents)
        except PivotlinkError as error:
            log.warning("Recording has stopped: %s", error)
            self.has_failed = True


@contextmanager
def recording(url: str, about: dict[str, str]) -> Iterator[Recorder]:
    """Set `current_recorder`. `about` has the fields that all its records share."""
    recorder = Recorder(url, about)
    token = current_recorder.set(recorder)
    try:
        yield recorder
    except (PivotlinkError, OSError):  # what was answered until then is worth a look
        recorder.end_run()
        raise
    finally:
        current_recorder.reset(token)
    recorder.end_run()
    if recorder.has_failed:
        raise PivotlinkError("the results are complete, but their record is not")
