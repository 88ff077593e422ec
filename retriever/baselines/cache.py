"""What a baseline works out over a whole catalogue, kept for each index generation and model."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pivotlink.retriever.index.opening import Index
from pivotlink.textio.built_once import built_once
from pivotlink.textio.errors import PivotlinkError, first_line
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import log

_VERSION = 1
_KEPT = 12  # each build or update of an index leaves its entries behind


@contextmanager
def prepared(
    index: Index, method: str, model: str, write: Callable[[Path], None]
) -> Iterator[Path]:
    """Yield a folder to open, which one process has filled by `write`. `model` is a fingerprint."""
    name = f"{index.manifest['generation']}-{method}-{model}-v{_VERSION}"
    folder = cache_folder("baselines") / name

    def prepare(draft: Path) -> None:
        log.info(f"Preparing this index for {method}, once, in {folder}")
        entries = [one for one in folder.parent.iterdir() if one.is_dir() and not one.suffix]
        for old in sorted(entries, key=lambda one: -one.stat().st_mtime)[_KEPT - 1 :]:
            shutil.rmtree(old, ignore_errors=True)
        write(draft)

    built_once(folder, prepare)
    try:
        yield folder
    except (OSError, EOFError, ValueError, RuntimeError) as error:  # the last is faiss's
        raise PivotlinkError(
            f"{folder} is damaged ({first_line(error)}). It is only a cache; you can delete it"
        ) from None
