"""Calls a recipe in a new process, since the product finds its models when it is imported."""

import logging
import multiprocessing
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np

from training.step import SEED, Job


def call_apart(module: str, function: str, job: Job, variables: dict[str, str]) -> tuple[Any, int]:
    """Return the function's result, and the seconds of processor time that it took."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo"])  # slow imports, paid for once
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, context) as pool:
        return pool.submit(
            _call, module, function, job, {**os.environ, **variables}, scratch
        ).result()


def _call(
    module: str, function: str, job: Job, variables: dict[str, str], scratch: str
) -> tuple[Any, int]:
    import torch

    os.environ.update(variables)
    tempfile.tempdir = scratch
    if job.tiny:
        torch.set_num_threads(1)  # more would mostly wait for each other
    logging.basicConfig(format="%(message)s", stream=sys.stderr)
    logging.getLogger("pivotlink").setLevel(logging.INFO)
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(SEED)
    return getattr(import_module(module), function)(job), round(time.process_time())
