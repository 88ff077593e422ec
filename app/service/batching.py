"""Turns at the linker: requests that wait for the same call share one, and none hogs it.

There is no batching window. A turn starts as soon as the linker is free, with whatever arrived
during the last one. Work is counted in mentions, or what takes as long.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from starlette.exceptions import HTTPException

from pivotlink.api import Linker
from pivotlink.service.responses import RETRY_SOON
from pivotlink.service.settings import LIMITS
from pivotlink.textio.errors import EngineError

TURN_MENTIONS = 64

_Item = TypeVar("_Item", contravariant=True)
_Result = TypeVar("_Result", covariant=True)


class Call(Protocol[_Item, _Result]):
    """A batch method of the linker with its options. Equal calls can share a turn."""

    def cost(self, item: _Item) -> float: ...

    def run(self, linker: Linker, items: Sequence[_Item]) -> Sequence[_Result]: ...


@dataclass(eq=False)
class _Job:
    call: Call[Any, Any]
    waiting: deque[Any]
    cost: float
    answer: asyncio.Future[list[Any]]
    results: list[Any] = field(default_factory=list)


class Batcher:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._thread = ThreadPoolExecutor(1, "linker")
        self._jobs: list[_Job] = []
        self._working: asyncio.Task[None] | None = None

    @property
    def depth(self) -> int:
        """How many requests wait or are being worked on."""
        return len(self._jobs)

    async def submit(self, call: Call[_Item, _Result], items: Sequence[_Item]) -> list[_Result]:
        """Return a result for each item. Cancelling this drops the items not yet started."""
        if not items:
            return []
        cost = sum(map(call.cost, items))
        self._check_room(cost)
        job = _Job(call, deque(items), cost, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            return await job.answer
        finally:
            self._jobs.remove(job)

    def _check_room(self, cost: float) -> None:
        """Large requests cannot fill the queue against small ones, and one alone always fits."""
        is_large = cost > TURN_MENTIONS and bool(self._jobs)
        if self.depth >= LIMITS.queue_requests or (
            is_large and cost + sum(job.cost for job in self._jobs) > LIMITS.queue_mentions
        ):
            raise HTTPException(429, "the server's queue is full; try again shortly", RETRY_SOON)

    async def _work(self) -> None:
        while turn := self._next_turn():
            await self._take(turn)
            self._jobs.sort(key=turn.__contains__)  # those just served go to the back

    def _next_turn(self) -> dict[_Job, list[Any]]:
        """Deal out one turn, an item at a time, among the jobs with the first job's call."""
        live = [job for job in self._jobs if not job.answer.done()]
        sharing = deque(job for job in live if job.call == live[0].call)
        turn: dict[_Job, list[Any]] = {}
        room: float = TURN_MENTIONS
        while sharing:
            job = sharing.popleft()
            cost = job.call.cost(job.waiting[0])
            if turn and cost > room:
                continue
            turn.setdefault(job, []).append(job.waiting.popleft())
            room, job.cost = room - cost, job.cost - cost
            if job.waiting:
                sharing.append(job)
        return turn

    async def _take(self, turn: dict[_Job, list[Any]]) -> None:
        items = [item for own in turn.values() for item in own]
        try:
            results = await asyncio.get_running_loop().run_in_executor(
                self._thread, next(iter(turn)).call.run, self._linker, items
            )
        except Exception as error:
            await self._fail(turn, error)
            return
        remaining = iter(results)
        for job, own in turn.items():
            job.results.extend(next(remaining) for _ in own)
            if not job.waiting and not job.answer.done():
                job.answer.set_result(job.results)

    async def _fail(self, turn: dict[_Job, list[Any]], error: Exception) -> None:
        """An outage is everyone's. Any other fault is traced by trying each job alone."""
        is_outage = isinstance(error, EngineError)
        for job in self._jobs if is_outage else turn:
            if job.answer.done():
                continue
            if is_outage or len(turn) == 1:
                job.answer.set_exception(error)
            else:
                await self._take({job: turn[job]})
