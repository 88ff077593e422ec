"""Runs the classifier in a process of its own.

On macOS and Windows, torch and faiss each bring an OpenMP library, and a process that uses both
aborts. So only the worker imports torch, and it imports nothing that needs faiss.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pivotlink.textio.errors import PivotlinkError, require_extra
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log
from pivotlink.textio.saved_folder import SavedFolder

RERANKER_FOLDER = SavedFolder("reranker", "train-reranker", "reranker.json", version=1)


def require_torch() -> None:
    for module in ("torch", "transformers"):
        require_extra("rerank", module, "the reranker")


class ClassifierProcess:
    """A worker with one classifier. `call` names one of the worker's openers or steps."""

    def __init__(self) -> None:
        self._worker: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "pivotlink.linker.bert.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self.stop = weakref.finalize(self, _stop, self._worker, os.getpid())

    def call(self, step: str, *arguments: Any, **options: Any) -> Any:
        try:
            request = step, arguments, options, log.getEffectiveLevel()
            pickle.dump(request, self._worker.stdin)
            self._worker.stdin.flush()
            result, refusal = pickle.load(self._worker.stdout)
        except BaseException as error:
            self.stop()  # or a late answer would be taken for the next request's
            if isinstance(error, EOFError | BrokenPipeError):
                raise PivotlinkError("the reranker's process ended; is memory short?") from None
            raise
        if refusal:
            raise PivotlinkError(refusal)
        return result


class BertReranker:
    """A saved classifier, as a `Reranker`. Threads may share it; a forked child starts its own."""

    def __init__(self, folder: FilePath) -> None:
        require_torch()
        self._folder = Path(folder).absolute()
        self._turns: dict[int, threading.Lock] = {}
        self._processes: dict[int, ClassifierProcess] = {}
        self([])

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        with self._turns.setdefault(pid := os.getpid(), threading.Lock()):
            process = self._processes.get(pid)
            if process is None or not process.stop.alive:
                process = ClassifierProcess()
                process.call("open", self._folder)
                self._processes[pid] = process
            return process.call("predict", pairs)


def _stop(worker: Any, owner: int) -> None:
    if os.getpid() == owner:
        worker.kill()
        worker.communicate()
