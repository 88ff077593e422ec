"""Turns at the linker: requests that wait for the same call share one, and none hogs it.

A lone request never waits for others. A turn takes whatever arrived during the last one, and just
after it. Work is counted in mentions, or what takes as long.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from pivotlink.api import Linker
from pivotlink.indexer.engines.elasticsearch.connection import Refused
from pivotlink.indexer.engines.store import IndexReplaced
from pivotlink.service.calls import Call
from pivotlink.service.responses import QUEUE_FULL, RETRY_SOON
from pivotlink.service.settings import LIMITS
from pivotlink.service.workers import Worker
from pivotlink.textio.errors import EngineError

TURN_MENTIONS = 64

_SECONDS_TO_RETURN = 0.001  # for each client

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(eq=False)
class _Job:
    call: Call[Any, Any]
    waiting: deque[tuple[int, Any]]  # each item with its place
    size: int
    cost: float
    answer: asyncio.Future[list[Any]]
    results: dict[int, Any] = field(default_factory=dict)

    @property
    def is_large(self) -> bool:
        return self.cost > TURN_MENTIONS

    @property
    def size_class(self) -> int:
        """Jobs within a factor of about four keep their order, as do all that fill a turn."""
        return int(math.log(min(max(self.cost, 1), TURN_MENTIONS), 4))


_Turn = dict[_Job, list[tuple[int, Any]]]


def is_outage(error: Exception | None) -> bool:
    """Tell the engine being away from its refusing one query, or having a newer index."""
    if isinstance(error, Refused):
        return error.status not in (400, 413)
    return isinstance(error, EngineError) and not isinstance(error, IndexReplaced)


class Batcher:
    def __init__(self, linker: Linker, workers: Sequence[Worker]) -> None:
        self._linker, self.workers = linker, workers
        self._jobs: list[_Job] = []
        self._working: dict[Worker, asyncio.Task[None]] = {}
        self._under_way: dict[asyncio.Task[Any], _Turn] = {}

    @property
    def depth(self) -> int:
        """How many requests wait or are being worked on."""
        return len(self._jobs)

    async def submit(self, call: Call[_Item, _Result], items: Sequence[_Item]) -> list[_Result]:
        """Return a result for each item. Cancelling this drops the items not yet started."""
        if not items:
            return []
        cost = sum(map(call.cost, items))
        answer = asyncio.get_running_loop().create_future()
        job = _Job(call, deque(enumerate(items)), len(items), cost, answer)
        self._check_room(job)
        self._jobs.append(job)
        for worker in self.workers:
            if worker not in self._working or self._working[worker].done():
                self._working[worker] = asyncio.create_task(self._work(worker))
        try:
            return await job.answer
        finally:
            self._jobs.remove(job)
            for running, turn in self._under_way.items():
                if all(one.answer.done() for one in turn):
                    running.cancel()

    def _check_room(self, new: _Job) -> None:
        """Large requests cannot fill the queue against small ones, and one alone always fits."""
        large = [job.cost for job in self._jobs if job.is_large] if new.is_large else []
        if self.depth >= LIMITS.queue_requests or (
            large and sum(large) + new.cost > LIMITS.queue_mentions
        ):
            raise HTTPException(429, QUEUE_FULL, RETRY_SOON)

    async def _work(self, worker: Worker) -> None:
        """The smallest job may jump the queue, but not in two turns running, so none starves."""
        jumped = False
        while live := [job for job in self._jobs if job.waiting and not job.answer.done()]:
            lead = live[0] if jumped else min(live, key=lambda job: job.size_class)
            jumped = lead is not live[0]
            turn = self._deal([lead, *(j for j in live if j is not lead and j.call == lead.call)])
            await self._take(worker, turn)
            self._jobs.sort(key=turn.__contains__)  # those just served go to the back
            await self._let_return(sum(job.answer.done() for job in turn))

    async def _let_return(self, answered: int) -> None:
        """Give clients that shared a turn a moment to ask again: larger turns cost less each."""
        deadline = time.monotonic() + _SECONDS_TO_RETURN * (answered - 1)
        expected = min(self._waiting() + answered, TURN_MENTIONS)
        while self._waiting() < expected and time.monotonic() < deadline:
            await asyncio.sleep(0.001)

    def _waiting(self) -> int:
        return sum(len(job.waiting) for job in self._jobs if not job.answer.done())

    def _deal(self, jobs: Sequence[_Job]) -> _Turn:
        """Share out one turn, an item at a time."""
        sharing = deque(jobs)
        turn: _Turn = {}
        room: float = TURN_MENTIONS
        while sharing:
            job = sharing.popleft()
            cost = job.call.cost(job.waiting[0][1])
            if turn and cost > room:
                continue
            turn.setdefault(job, []).append(job.waiting.popleft())
            room, job.cost = room - cost, job.cost - cost
            if job.waiting:
                sharing.append(job)
        return turn

    async def _take(self, worker: Worker, turn: _Turn) -> None:
        items = [item for own in turn.values() for _, item in own]
        running = asyncio.create_task(worker.run(next(iter(turn)).call, self._linker, items))
        self._under_way[running] = turn
        await asyncio.wait([running])
        del self._under_way[running]
        if running.cancelled():
            return
        try:
            results = iter(running.result())
        except Exception as error:
            await self._fail(worker, turn, error)
            return
        for job, own in turn.items():
            job.results.update((place, next(results)) for place, _ in own)
            if len(job.results) == job.size and not job.answer.done():
                job.answer.set_result([job.results[place] for place in range(job.size)])

    async def _fail(self, worker: Worker, turn: _Turn, error: Exception) -> None:
        """An outage is everyone's. Any other fault is traced by trying each job alone."""
        for job in self._jobs if is_outage(error) else turn:
            if job.answer.done():
                continue
            if is_outage(error) or len(turn) == 1:
                job.answer.set_exception(error)
            else:
                await self._take(worker, {job: turn[job]})
