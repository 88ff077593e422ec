"""Talking to a Dask scheduler that the user runs. This starts none, and listens on no port."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker, as_completed

from pivotlink.textio.errors import PivotlinkError, first_line
from pivotlink.textio.progress import log

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Cluster:
    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address

    def each(
        self,
        work: Callable[..., tuple[_Result, list[str]]],
        items: Sequence[_Item],
        in_order: bool = False,
        **shared: Any,
    ) -> Iterator[tuple[_Item, _Result]]:
        """Yield each item with its result, and repeat the warnings that came with that."""
        if not items:
            return
        if not self._client.nthreads():
            log.warning("The scheduler at %s has no worker yet; waiting for one", self._address)
        # Dask looks into its tasks' arguments, and leaves a function alone.
        calls = [partial(work, item, **shared) for item in items]
        futures = self._client.map(_call, calls, key=work.__name__, pure=False)
        waiting = dict(zip(futures, items, strict=True))
        for future in futures if in_order else as_completed(futures, self._client.loop):
            result, warnings = self._result(future)
            future.release()  # or Dask would make it again when its worker is lost
            for warning in warnings:
                log.warning("%s", warning)
            yield waiting.pop(future), result

    def _result(self, future: Future) -> Any:
        try:
            return future.result()
        except PivotlinkError:
            raise
        except KilledWorker:
            cause = "several workers died on one partition; start them with --memory-limit 0"
        except CancelledError:
            cause = f"the scheduler at {self._address} was lost, or gave up the job"
        except OSError as error:
            cause = f"a worker cannot read or write ({first_line(error)})"
        except Exception as error:
            cause = (
                f"the cluster failed ({type(error).__name__}: {first_line(error)}); its scheduler "
                "and workers need the same pivotlink, Dask and Python as this machine"
            )
        raise PivotlinkError(f"{cause}. The finished partitions are kept for the next run")


def _call(work: Callable[[], _Result]) -> _Result:
    return work()


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say what went wrong
    # Unless it is closed, a client that failed to start holds up the exit for a minute.
    client = Client.__new__(Client)
    try:
        Client.__init__(client, address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        client.close()
        raise PivotlinkError(
            f"cannot reach a Dask scheduler at {address} ({first_line(error)}); give the address "
            "that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
        ) from None
    with client:
        yield Cluster(client, address)
