"""Runs a command in a process of its own, and measures it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pivotlink.textio.files import cache_folder


class Usage(NamedTuple):
    """`gigabytes` is the peak resident size, which counts the pages of mapped files."""

    seconds: float
    cpu_seconds: float
    gigabytes: float


def run_python(*arguments: object, cache: Path | None = None) -> Usage:
    environment = os.environ | ({"PIVOTLINK_CACHE": str(cache)} if cache else {})
    # Linux counts a parent's size in its child's peak, so a small process starts the command.
    relay = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    command = [sys.executable, "-Sc", relay, sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    cpu, kilobytes = map(float, subprocess.check_output(command, env=environment).split())
    return Usage(time.perf_counter() - started, cpu, kilobytes * 1024 / 1e9)


def run_pivotlink(*arguments: object, cache: Path | None = None) -> Usage:
    return run_python("-m", "pivotlink", "--quiet", *arguments, cache=cache)


@contextmanager
def empty_cache() -> Iterator[Path]:
    """Yield a cache folder that has the converted models, and nothing encoded."""
    with TemporaryDirectory() as folder:
        Path(folder, "models").symlink_to(cache_folder("models"))
        yield Path(folder)


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
