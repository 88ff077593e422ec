"""Where a turn is worked on: a thread of the server, or a process that holds nothing of its own.

A process gets the linker with every turn, pickled, and so follows its updates and decisions.
"""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from starlette.exceptions import HTTPException

from pivotlink.alignment.runtime import cores
from pivotlink.api import Linker
from pivotlink.service.calls import Call
from pivotlink.service.responses import RETRY_SOON
from pivotlink.textio.processes import ProcessEnded, WorkerProcess
from pivotlink.textio.progress import log

IDLE_SECONDS = 600

_STANDING_BACK = 5


class Worker:
    """Works in the server's own process."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "linker")

    def start(self, call: Call[Any, Any], linker: Linker, items: Sequence[Any]) -> Future[Any]:
        return self._thread.submit(call.run, linker, items)

    async def run(self, call: Call[Any, Any], linker: Linker, items: Sequence[Any]) -> Any:
        return await asyncio.wrap_future(self.start(call, linker, items))

    def close(self) -> None:
        """Give back what is held. Another turn would take it again."""


class ProcessWorker(Worker):
    """Its process starts with the first turn, and again if it has died."""

    def __init__(self, own_cores: int, niceness: int = 0) -> None:
        super().__init__()
        self._arguments = own_cores, niceness
        self._process: WorkerProcess | None = None
        self._changing, self._closings = threading.Lock(), 0

    def start(self, call: Call[Any, Any], linker: Linker, items: Sequence[Any]) -> Future[Any]:
        return self._thread.submit(self._ask, self._closings, call, linker, items)

    def close(self) -> None:
        with self._changing:
            self._closings += 1
            if process := self._process:
                process.kill()
            self._process = None

    def _ask(self, closings: int, *turn: Any) -> Any:
        for _ in range(2):
            with self._changing:
                if closings != self._closings:
                    break
                if self._process and not self._process.stop.alive:
                    log.warning("A worker process ended, perhaps for lack of memory; replacing it")
                    self._process = None
                process = self._process = self._process or WorkerProcess(
                    "pivotlink.service.worker", "a worker", *self._arguments, is_apart=True
                )
            with suppress(ProcessEnded):
                return process.call(*turn)
        raise HTTPException(503, "the server's worker process ended; is memory short?", RETRY_SOON)


class LongTextWorker(ProcessWorker):
    """Yields the cores to others, and ends once its text is not wanted or none has come."""

    def __init__(self, own_cores: int) -> None:
        super().__init__(own_cores, _STANDING_BACK)
        self._turn = asyncio.Lock()  # built catalogues share it with the served index
        self._ending: asyncio.TimerHandle | None = None

    async def run(self, call: Call[Any, Any], linker: Linker, items: Sequence[Any]) -> Any:
        async with self._turn:
            if self._ending:
                self._ending.cancel()
            try:
                return await super().run(call, linker, items)
            except asyncio.CancelledError:
                self.close()
                raise
            finally:
                self._ending = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close)


def for_turns(count: int) -> list[Worker]:
    return [Worker()] if count == 1 else [ProcessWorker(cores() // count) for _ in range(count)]


def for_long_texts(count: int) -> list[Worker]:
    """There is one for every two that take turns."""
    own = max(1, count // 2)
    return [LongTextWorker(cores() // own) for _ in range(own)]
