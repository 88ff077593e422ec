"""Folders in the cache that are slow to make, and that any number of processes may ask for."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from pivotlink.textio.errors import PivotlinkError


def built_once(
    folder: Path, write: Callable[[Path], object], is_whole: Callable[[Path], bool] = Path.is_dir
) -> Path:
    """Return `folder`, filled by one process's `write`. If it is whole, nothing is written."""
    if is_whole(folder):
        return folder
    draft = Path(f"{folder}.draft")
    try:
        with FileLock(f"{folder}.lock"):
            if not is_whole(folder):
                for remains in (folder, draft):
                    shutil.rmtree(remains, ignore_errors=True)
                draft.mkdir()
                try:
                    write(draft)
                    draft.rename(folder)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise PivotlinkError(
            f"cannot write {folder} ({error}); PIVOTLINK_CACHE names another place for caches"
        ) from None
    return folder
