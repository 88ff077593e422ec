"""Running a function over batches in worker processes, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import TypeVar

import loky

from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.processes import follow_parent

MAX_WORKERS = 8  # one process unpacks the dump, and cannot feed more
BATCHES_AHEAD = 2  # for each worker

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")


def worker_count() -> int:
    return min(MAX_WORKERS, loky.cpu_count())


def map_in_workers(
    work: Callable[[_Batch], _Result], batches: Iterable[_Batch]
) -> Iterator[_Result]:
    """Yield `work(batch)` for each batch. loky's workers never run the user's script again."""
    count = worker_count()
    pool = loky.get_reusable_executor(count, initializer=follow_parent, initargs=(os.getpid(),))
    waiting: deque[Future[_Result]] = deque()
    try:
        for batch in batches:
            waiting.append(pool.submit(work, batch))
            if len(waiting) > BATCHES_AHEAD * count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise PivotlinkError("a worker process was ended, perhaps for lack of memory") from error
    finally:
        for future in waiting:
            future.cancel()
