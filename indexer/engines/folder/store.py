"""An index in a folder.

Each build or update fills a `generation-*` subfolder. One small record names the current
generation, so renaming a new record over it replaces the index. Nothing else is ever touched,
the decisions included.

tantivy, numpy and pyarrow are imported late: reading the manifest must be quick.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pivotlink.indexer.engines.folder import decisions
from pivotlink.indexer.engines.store import Store, damaged, no_index, unseal
from pivotlink.textio.errors import PivotlinkError

if TYPE_CHECKING:
    from pivotlink.indexer.engines.folder.generation import FolderDraft, FolderSnapshot

_RECORD = "pivotlink-index.json"
_LOCK = ".pivotlink-build.lock"
_GENERATION = re.compile(r"generation-[0-9a-f]{32}")
# What a folder that its owner would call empty may hold.
_CLUTTER = {_LOCK, decisions.FILE, decisions.DRAFT, decisions.LOCK, ".DS_Store", "lost+found"}


class FolderStore(Store):
    def __init__(self, path: Path) -> None:
        self._path, self.decisions = path, decisions.FolderDecisions(path)

    @contextmanager
    def _drafting(self, is_update: bool) -> Iterator["FolderDraft"]:
        from pivotlink.indexer.engines.folder.generation import FolderDraft

        with self._claimed():
            self._remove_unused_generations()
            try:
                base = self.open() if is_update else None
                draft = FolderDraft(self._path.absolute() / _RECORD, base)
                yield draft
            finally:
                self._remove_unused_generations()
            if self._current() == draft.root.name:
                draft.note_whole()

    def open(self, reread: bool = False) -> "FolderSnapshot":
        from pivotlink.indexer.engines.folder.generation import FolderSnapshot

        while True:
            record = self._record()
            try:
                return FolderSnapshot(self._path.absolute(), record, reread)
            except PermissionError as error:
                raise PivotlinkError(f"cannot read {error.filename}: permission denied") from None
            except (OSError, ValueError) as error:
                # Files also vanish when a build finishes at this very moment.
                if self._record() == record:
                    raise damaged(self._path, str(error)) from None

    def _record(self) -> dict[str, Any]:
        try:
            record = unseal((self._path / _RECORD).read_bytes(), self._path)
        except (FileNotFoundError, NotADirectoryError):
            raise no_index(self._path) from None
        except OSError as error:
            raise PivotlinkError(f"cannot read {error.filename}: {error.strerror}") from None
        if not record or not _GENERATION.fullmatch(_subfolder(record)):
            raise damaged(self._path, f"{_RECORD} is not as pivotlink wrote it")
        return record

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
            record = unseal((self._path / _RECORD).read_bytes(), self._path)
        except FileNotFoundError:
            return None
        return _subfolder(record) if record else None

    def _generations(self) -> list[Path]:
        return [p for p in self._path.glob("generation-*") if _GENERATION.fullmatch(p.name)]

    def _remove_unused_generations(self) -> None:
        from pivotlink.indexer.engines.generation import remove_generation

        current = self._current()
        if not current and (self._path / _RECORD).exists():
            return  # a damaged record: only its generation shows that the folder is ours
        for generation in self._generations():
            if generation.name != current:
                remove_generation(generation)


def _subfolder(record: dict[str, Any]) -> str:
    return f"generation-{record['manifest']['generation']}"
