"""Makes a fork wait for the calls that other threads have under way.

A child gets only the thread that forked. Any lock that another thread held, be it ours, Python's or
a native library's, would stay locked there, and the cache behind it half changed.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

# Before a fork, these take locks that our calls need. The hook that is registered last runs first.
for _module in ("concurrent.futures.thread", "filelock", "logging"):
    import_module(_module)


class _Calls:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._entrance, self._exit = threading.Lock(), threading.Condition()
        self._threads: set[int] = set()

    @contextmanager
    def track(self) -> Iterator[None]:
        if (thread := threading.get_ident()) in self._threads:
            yield
            return
        try:
            with self._entrance:
                self._threads.add(thread)
            yield
        finally:
            with self._exit:
                self._threads.discard(thread)
                self._exit.notify_all()

    def pause(self) -> None:
        self._entrance.acquire()
        with self._exit:
            self._exit.wait_for(lambda: self._threads <= {threading.get_ident()})

    def resume(self) -> None:
        self._entrance.release()


_calls = _Calls()
delaying_forks = _calls.track

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_calls.pause, after_in_parent=_calls.resume, after_in_child=_calls.forget
    )
