"""An index in a folder.

Each build fills a `generation-*` subfolder. One small record names the current generation, so
renaming a new record over it replaces the index. Nothing else in the folder is ever touched.

tantivy, numpy and pyarrow are imported late: reading the manifest must be quick.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pivotlink.indexer.engines.store import Hits, check_format, damaged, no_index, stamp
from pivotlink.indexer.query import Query
from pivotlink.textio.errors import PivotlinkError

if TYPE_CHECKING:
    import pyarrow as pa

_RECORD = "pivotlink-index.json"
_LOCK = ".pivotlink-build.lock"
_GENERATION = re.compile(r"generation-[0-9a-f]{32}")
# What a folder that its owner would call empty may hold.
_CLUTTER = {_LOCK, ".DS_Store", "lost+found"}


class FolderStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def building(self) -> Iterator["FolderDraft"]:
        with self._claimed():
            self._remove_unused_generations()
            try:
                yield FolderDraft(self._path.absolute())
            finally:
                self._remove_unused_generations()

    def manifest(self) -> dict[str, Any]:
        return self._record()["manifest"]

    def open(self) -> "FolderSnapshot":
        while True:
            record = self._record()
            try:
                return FolderSnapshot(self._path.absolute(), record)
            except PermissionError as error:
                raise PivotlinkError(f"cannot read {error.filename}: permission denied") from None
            except (OSError, ValueError) as error:
                # Files also vanish when a build finishes at this very moment.
                if self._record() == record:
                    raise damaged(self._path, str(error)) from None

    def _record(self) -> dict[str, Any]:
        try:
            record = json.loads((self._path / _RECORD).read_bytes())
            check_format(record["format"], self._path)
            if isinstance(record["files"], dict) and _GENERATION.fullmatch(_subfolder(record)):
                return record
        except (FileNotFoundError, NotADirectoryError):
            raise no_index(self._path) from None
        except OSError as error:
            raise PivotlinkError(f"cannot read {error.filename}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError):
            pass
        raise damaged(self._path, f"{_RECORD} is not as pivotlink wrote it")

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._path / _LOCK, blocking=False)
        try:
            is_new = not self._path.exists()
            if not is_new:
                self._check_ours()
            self._path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise PivotlinkError(
                f"another build is writing to {self._path}; wait until it ends"
            ) from None
        except OSError as error:
            raise PivotlinkError(f"cannot build in {self._path}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()
            if not (self._path / _RECORD).exists() and not self._generations():
                (self._path / _LOCK).unlink(missing_ok=True)
                if is_new:
                    with suppress(OSError):
                        self._path.rmdir()

    def _check_ours(self) -> None:
        if not self._path.is_dir():
            raise PivotlinkError(f"{self._path} is a file; name a new or empty folder with --index")
        entries = {entry.name for entry in self._path.iterdir()} - _CLUTTER
        if entries and not self._current() and not self._generations():
            raise PivotlinkError(
                f"{self._path} holds files that are not a pivotlink index, such as "
                f"{min(entries)}; name a new or empty folder with --index"
            )

    def _current(self) -> str | None:
        """Return the published subfolder's name. A later format is refused, not replaced."""
        try:
            record = json.loads((self._path / _RECORD).read_bytes())
            check_format(record["format"], self._path)
            return _subfolder(record)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _generations(self) -> list[Path]:
        return [p for p in self._path.glob("generation-*") if _GENERATION.fullmatch(p.name)]

    def _remove_unused_generations(self) -> None:
        current = self._current()
        if not current and (self._path / _RECORD).exists():
            return  # a damaged record: only its generation shows that the folder is ours
        for generation in self._generations():
            if generation.name != current:
                # Windows keeps files that a reader has open. The next build tries again.
                shutil.rmtree(generation, ignore_errors=True)


class FolderDraft:
    def __init__(self, store: Path) -> None:
        self._generation = uuid.uuid4().hex
        self._root = store / f"generation-{self._generation}"
        self.folder = self._root / "files"
        self.folder.mkdir(parents=True)

    def add_names(self, batches: Iterable["pa.RecordBatch"], total: int) -> None:
        from pivotlink.indexer.engines.embedded import write_names

        write_names(self._root / "names", batches, total)

    def publish(self, manifest: dict[str, Any]) -> None:
        # tantivy's hidden files are locks and bookkeeping, which a copy may leave out.
        files = [*self.folder.iterdir(), *(self._root / "names").glob("[!.]*")]
        sizes = {file.relative_to(self._root).as_posix(): file.stat().st_size for file in files}
        stamped = stamp(manifest, self._generation, "tantivy", sum(sizes.values()))
        record = self._root / _RECORD
        content = {"format": stamped["format"], "manifest": stamped, "files": sizes}
        record.write_text(json.dumps(content, indent=1), "ascii")
        store = self._root.parent
        _sync(*files, record, self.folder, self._root / "names", self._root, store)
        record.replace(store / _RECORD)
        _sync(store, store.parent)


class FolderSnapshot:
    def __init__(self, store: Path, record: dict[str, Any]) -> None:
        from pivotlink.indexer.engines.embedded import NameSearcher

        root = store / _subfolder(record)
        for name, size in record["files"].items():
            if not (root / name).exists():
                raise ValueError(f"{name} is missing")
            if (found := (root / name).stat().st_size) != size:
                raise ValueError(f"{name} has {found:,} bytes instead of {size:,}")
        self.folder = root / "files"
        self.manifest = record["manifest"]
        self._names = NameSearcher(root / "names")

    def search(self, queries: Sequence[Query], top: int, types: Sequence[str] = ()) -> list[Hits]:
        return self._names.search(queries, top, types)


def _subfolder(record: dict[str, Any]) -> str:
    return f"generation-{record['manifest']['generation']}"


def _sync(*paths: Path) -> None:
    for path in paths:
        is_folder = path.is_dir()
        # Windows, and some network file systems, cannot sync a folder.
        with suppress(OSError) if is_folder else nullcontext():
            descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
