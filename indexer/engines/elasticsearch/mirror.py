"""The copy of a server's side files in the local cache, which has a folder for each URL."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pivotlink.indexer.engines.checksums import (
    Checksum,
    checksum,
    content_states,
    find_damage,
    note_whole,
)
from pivotlink.indexer.engines.disk import link, sync
from pivotlink.indexer.engines.elasticsearch.chunks import Chunks
from pivotlink.indexer.engines.generation import (
    LINEAGE_DIGITS,
    SIDE_FILES,
    generation_folder,
    remove_generation,
)
from pivotlink.indexer.engines.remote import KEPT_FILES
from pivotlink.indexer.engines.store import damaged
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import progress

_UNUSED_SECONDS = 30 * 24 * 3600
_FILE_NAME = re.compile(rf"(({SIDE_FILES}|{KEPT_FILES})/)?(?!\.+$)[^/\\:]+")


class Mirror:
    """The local copy of one index's files. Change it only while it is `locked`."""

    def __init__(self, url: str) -> None:
        self._url = url
        with cache_errors():
            key = hashlib.sha256(url.encode()).hexdigest()[:32]
            self.root = cache_folder("servers").absolute() / key
            self._is_read_only = self.root.is_dir() and not os.access(self.root, os.W_OK)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with cache_errors(), ExitStack() as stack:
            if not self._is_read_only:
                stack.enter_context(_lock(self.root))
                self.root.mkdir(exist_ok=True)
                self.root.touch()
            yield

    @contextmanager
    def drafts(self) -> Iterator[Path]:
        """Lend a folder to the one running build, cleared of what killed builds left."""
        folder = self.root / "drafts"
        with self.locked():
            shutil.rmtree(folder, ignore_errors=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def adopt(self, draft: Path) -> Path:
        """Keep a published draft's files, which spares its machine the download."""
        # The same server may have been opened under other addresses.
        lineage = draft.name[: len("generation-") + LINEAGE_DIGITS]
        for older in self.root.parent.glob(f"*/{lineage}*"):
            if older.name != draft.name:
                remove_generation(older)
        folder = self.root / draft.name
        self._prune(folder)
        return draft.rename(folder)

    def fetch(
        self,
        generation: str,
        files: Mapping[str, Checksum],
        wanted: Callable[[str], bool],
        chunks: Chunks,
        reread: bool = False,
    ) -> Path:
        """Return a folder with the `wanted` files, fetching what is missing or damaged."""
        if not all(map(_FILE_NAME.fullmatch, files)):
            raise damaged(self._url, "a side file's name is a path")
        folder = generation_folder(self.root, generation)
        (folder / SIDE_FILES).mkdir(parents=True, exist_ok=True)
        files = {
            name: file for name, file in files.items() if wanted(name) or (folder / name).exists()
        }
        absent = find_damage(folder, files, reread)
        with progress("Fetching side files", sum(files[n]["bytes"] for n in absent), "B") as bar:
            for name in absent:
                target, partial = folder / name, self.root / "partial"
                partial.unlink(missing_ok=True)
                others = (other / name for other in self.root.glob("generation-*"))
                similar = next(filter(Path.is_file, [target, *others]), None)
                if similar and _is_same(similar, files[name]):
                    link(similar, partial)
                    bar.update(files[name]["bytes"])
                else:
                    try:
                        chunks.download(name, partial, similar, bar.update)
                    except BaseException:
                        partial.unlink(missing_ok=True)
                        raise
                    sync(partial)
                target.parent.mkdir(exist_ok=True)
                partial.replace(target)
        contents = content_states(folder, files)
        if not self._is_read_only:
            self._prune(folder)
        if absent:
            note_whole(folder, files, contents)
        return folder

    def _prune(self, current: Path) -> None:
        """Remove other generations, and the copies of indexes that nobody has opened for long."""
        for folder in self.root.glob("generation-*"):
            if folder != current:
                remove_generation(folder)
        (self.root / "partial").unlink(missing_ok=True)  # left by a download that was killed
        for other in self.root.parent.glob("*/"):
            with suppress(OSError):  # which includes a lock that is taken
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    with _lock(other).acquire(blocking=False):
                        shutil.rmtree(other)


def _is_same(path: Path, expected: Checksum) -> bool:
    return path.stat().st_size == expected["bytes"] and checksum(path) == expected


def _lock(root: Path) -> FileLock:
    return FileLock(root.with_suffix(".lock"))


@contextmanager
def cache_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PivotlinkError(
            f"cannot keep the index's side files in the cache ({error}); "
            "set PIVOTLINK_CACHE to a writable folder with enough room"
        ) from None
