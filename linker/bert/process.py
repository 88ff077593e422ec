"""Runs the classifier in a process of its own.

On macOS and Windows, torch and faiss each bring an OpenMP library, and a process that uses both
aborts. So only the worker imports torch, and it imports nothing that needs faiss.
"""

import os
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pivotlink.textio.errors import require_extra
from pivotlink.textio.files import FilePath
from pivotlink.textio.processes import WorkerProcess
from pivotlink.textio.saved_folder import SavedFolder

RERANKER_FOLDER = SavedFolder("reranker", "train-reranker", "reranker.json", version=1)


def require_torch() -> None:
    for module in ("torch", "transformers"):
        require_extra("rerank", module, "the reranker")


class ClassifierProcess(WorkerProcess):
    """A worker with one classifier. `call` names one of the worker's openers or steps."""

    def __init__(self) -> None:
        super().__init__("pivotlink.linker.bert.worker", "the reranker's process")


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
