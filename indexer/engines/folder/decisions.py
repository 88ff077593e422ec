"""Decisions in a folder: one file, over which its successor is renamed."""

import shutil
from collections.abc import Callable
from pathlib import Path

from pivotlink.indexer.engines.decisions import DecisionStore
from pivotlink.indexer.engines.disk import sync
from pivotlink.textio.errors import PivotlinkError

FILE = "pivotlink-decisions.jsonl"
DRAFT = ".pivotlink-decisions.new"
LOCK = ".pivotlink-decisions.lock"

_HEAD_BYTES = 64  # these hold the checksum


class FolderDecisions(DecisionStore):
    def __init__(self, folder: Path) -> None:
        self._file = folder.absolute() / FILE
        super().__init__(folder / FILE)

    def revision(self) -> str | None:
        head = self._read(_HEAD_BYTES)
        return None if head is None else head.hex()

    def _read(self, size: int = -1) -> bytes | None:
        try:
            with self._file.open("rb") as stream:
                return stream.read(size)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise PivotlinkError(f"cannot read {self._place}: {error.strerror}") from None

    def _change(self, rewrite: Callable[[bytes | None], bytes | None]) -> None:
        from filelock import FileLock

        draft = self._file.with_name(DRAFT)
        try:
            with FileLock(self._file.with_name(LOCK)):
                try:
                    old = self._read()
                    if (new := rewrite(old)) is not None:
                        draft.touch()
                        if old is not None:
                            shutil.copymode(self._file, draft)
                        draft.write_bytes(new)
                        sync(draft)
                        draft.replace(self._file)
                        sync(self._file.parent)
                finally:
                    draft.unlink(missing_ok=True)  # also the one that a killed writer left
        except OSError as error:
            raise PivotlinkError(f"cannot write {self._place}: {error.strerror}") from None
