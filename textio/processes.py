"""A process of ours that answers calls, one at a time, through its standard streams."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from traceback import format_exc
from typing import Any

from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log


class ProcessEnded(PivotlinkError):
    """A worker died before it answered."""


class WorkerProcess:
    """Runs a module that calls `answer_parent`. It never runs the user's script again."""

    def __init__(self, module: str, name: str, *arguments: object, is_apart: bool = False) -> None:
        """One that `is_apart` gets no signal from the terminal, not even while it starts."""
        self._name = name
        self._worker: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0 if is_apart else None,  # in a new session, Linux may ignore its nice
        )
        self.stop = weakref.finalize(self, _stop, self._worker, os.getpid())

    def call(self, *arguments: Any, **options: Any) -> Any:
        try:
            pickle.dump((arguments, options, log.getEffectiveLevel()), self._worker.stdin)
            self._worker.stdin.flush()
            result, failure = pickle.load(self._worker.stdout)
        except BaseException as error:
            self.stop()  # or a late answer would be taken for the next request's
            if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise ProcessEnded(f"{self._name} ended; is memory short?") from None
            raise
        if failure:
            raise failure
        return result

    def kill(self) -> None:
        """End it from any thread. Its call, or the next, raises `ProcessEnded`."""
        self._worker.kill()


def answer_parent(answer: Callable[..., object]) -> None:
    """Be the other end of a `WorkerProcess`, until standard input ends."""
    follow_parent(os.getppid())
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for an answer
    while True:
        try:
            arguments, options, level = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            return
        log.setLevel(level)
        outcome: tuple[object, Exception | None]
        try:
            outcome = answer(*arguments, **options), None
        except PivotlinkError as error:
            outcome = None, error
        except Exception:
            outcome = None, RuntimeError(f"in a worker process:\n{format_exc()}")
        try:
            pickle.dump(outcome, answers)
            answers.flush()
        except BrokenPipeError:
            os._exit(1)


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan's parent id stays the same
        threading.Thread(target=watch, daemon=True).start()


def _stop(worker: Any, owner: int) -> None:
    if os.getpid() == owner:
        worker.kill()
        with suppress(BrokenPipeError):
            worker.communicate()
