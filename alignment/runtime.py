"""Starting ONNX Runtime, and spreading its work over the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

_GPU = "CUDAExecutionProvider"
_WORKER = "pivotlink-core"
_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_ALL_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_cores = _ALL_CORES or 1

onnxruntime.disable_telemetry_events()  # for a program that imported it before pivotlink


def cores() -> int:
    return _cores


def limit_cores(count: int) -> None:
    """Make this process keep to its share of a machine that it has with other workers."""
    global _cores
    _cores = max(1, min(count, _ALL_CORES or 1))


def runs_on_gpu(graph: Path) -> bool:
    """Load a small graph to see: without CUDA's libraries, onnxruntime-gpu settles for the CPU."""
    if _GPU not in onnxruntime.get_available_providers():
        return False
    try:
        return _GPU in start_session(graph, gpu=True).get_providers()
    except Exception:  # no driver or no device; onnxruntime's errors share no other base
        return False


def start_session(
    graph: Path, gpu: bool = False, widen_int8: bool = False
) -> onnxruntime.InferenceSession:
    """Load a graph. Each run takes one core: whole batches in parallel scale better."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(widen_int8)))
    providers = [_GPU] * gpu + ["CPUExecutionProvider"]
    # Its own second try, on the CPU, would print to standard output.
    return onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)


def like_sized_batches(lengths: np.ndarray, budget: int) -> list[np.ndarray]:
    """Group row numbers by length into batches of about `budget` in all."""
    order = np.argsort(lengths, kind="stable")
    batch_numbers = np.cumsum(lengths[order]) // budget
    return np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []


def on_all_cores(work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> list[_Result]:
    """Map a function that mostly runs outside the interpreter lock over jobs, in order."""
    jobs = list(jobs)
    if len(jobs) < 2 or _is_alone():
        return [work(job) for job in jobs]
    return list(_pool(_cores).map(work, jobs))


def together(first: Callable[[], _Job], second: Callable[[], _Result]) -> tuple[_Job, _Result]:
    """Make two calls at once, unless the cores are shared out already."""
    if _is_alone():
        return first(), second()
    other = _pool(_cores).submit(second)
    return first(), other.result()


def _is_alone() -> bool:
    """Whether this thread has no other core to hand work to."""
    return _cores == 1 or threading.current_thread().name.startswith(_WORKER)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, _WORKER)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
