"""A job's output folder: a file for each finished partition, and a record of what they hold."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pivotlink.batch.partitions.files import SUFFIXES, InputFile
from pivotlink.indexer.engines.disk import sync
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import format_suffix

VERSION = 1

# Readers of partitioned tables pass over names like these.
_RECORD, _LOCK, _DRAFTS, _DONE = "_pivotlink-job", ".pivotlink.lock", "_drafts", "_SUCCESS"
_ENTRIES = {"format", "conditions", "files", "header", "settled", "decisions"}


class OutputFolder:
    """Workers write drafts. Only this publishes one, so no task of an ended job can.

    The `record` has what all partitions depend on, and each input's stamp and number of parts.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.drafts = path, path / _DRAFTS
        self.record: dict[str, Any] = self._read()

    def part(self, file: InputFile, number: int) -> Path:
        own = self.path.suffix.lower()
        suffix = own if own in SUFFIXES else format_suffix(file.name)
        return self.path / f"{file.stem}-{number:05}{suffix}"

    def parts(self, file: InputFile) -> list[Path]:
        """Return where a file's parts belong, if it has been cut."""
        count = self.record["files"].get(file.name, {}).get("parts", 0)
        return [self.part(file, number) for number in range(count)]

    def is_finished(self, file: InputFile) -> bool:
        return bool(parts := self.parts(file)) and all(part.exists() for part in parts)

    def resume(self, conditions: Mapping[str, str], files: list[InputFile]) -> None:
        """Refuse to add to another job's output, and drop the parts of inputs that have changed."""
        if self._has_parts():
            self._check_same_job(conditions, files)
            for file in files:
                if (known := self.record["files"].get(file.name)) and known["stamp"] != file.stamp:
                    self.drop(self.parts(file))
                    del self.record["files"][file.name]
        if not self._has_parts():
            self.record = {"format": VERSION, "conditions": conditions, "files": {}}

    def drop(self, parts: Iterable[Path]) -> None:
        self.mark(is_done=False)
        for part in parts:
            part.unlink(missing_ok=True)

    def save_record(self) -> None:
        draft = self.drafts / _RECORD
        draft.write_text(json.dumps(self.record), "utf-8")
        self.publish(draft, self.path / _RECORD)

    def publish(self, draft: Path, target: Path) -> None:
        sync(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)

    def mark(self, is_done: bool) -> None:
        if is_done:
            (self.path / _DONE).touch()
        else:
            (self.path / _DONE).unlink(missing_ok=True)

    def _has_parts(self) -> bool:
        found = (path for path in self.path.rglob("*.*") if path.parent != self.drafts)
        return any(format_suffix(path) in SUFFIXES for path in found)

    def _check_same_job(self, conditions: Mapping[str, str], files: list[InputFile]) -> None:
        changed = {name for name, _ in self.record["conditions"].items() ^ conditions.items()}
        if gone := self.record["files"].keys() - {file.name for file in files}:
            changed.add(f"its input, which had {min(gone)}")
        if changed:
            raise PivotlinkError(
                f"{self.path} holds a job that differs in {', '.join(sorted(changed))}; repeat "
                "that job as it was, or name another --output"
            )

    def _read(self) -> dict[str, Any]:
        if not (self.path / _RECORD).exists():
            return {}
        try:
            record = json.loads((self.path / _RECORD).read_bytes())
            if record["format"] > VERSION:
                raise PivotlinkError(f"{self.path} is from a later pivotlink; upgrade")
            return {name: record[name] for name in _ENTRIES}
        except (ValueError, KeyError, TypeError):
            raise PivotlinkError(
                f"{self.path / _RECORD} is damaged; name another --output"
            ) from None


@contextmanager
def claimed(path: Path) -> Iterator[OutputFolder]:
    """Take a folder that is new, empty or a job's own, for one job at a time."""
    try:
        path.mkdir(exist_ok=True)
        entries = {entry.name for entry in path.iterdir()} - {_LOCK, _DRAFTS, ".DS_Store"}
        if entries and _RECORD not in entries:
            raise PivotlinkError(f"--output {path} holds other files; name a new or empty folder")
        lock = FileLock(path / _LOCK, blocking=False).acquire()
    except Timeout:
        raise PivotlinkError(f"another pivotlink is writing to {path}") from None
    except OSError as error:
        raise PivotlinkError(f"--output {path} cannot be a folder: {error.strerror}") from None
    with lock:
        shutil.rmtree(path / _DRAFTS, ignore_errors=True)
        (path / _DRAFTS).mkdir(exist_ok=True)
        try:
            yield OutputFolder(path)
        finally:
            shutil.rmtree(path / _DRAFTS, ignore_errors=True)
