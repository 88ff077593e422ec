"""Making files durable, and giving them second names."""

import os
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path


def sync(*paths: Path) -> None:
    for path in paths:
        is_folder = path.is_dir()
        # Windows, and some network file systems, cannot sync a folder.
        with suppress(OSError) if is_folder else nullcontext():
            descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def link(source: Path, target: Path) -> None:
    """Give a file that is already durable a second name, or failing that a durable copy."""
    try:
        target.hardlink_to(source)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, target)
        sync(target)
