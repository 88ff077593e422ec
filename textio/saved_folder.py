"""Folders of files that belong together: versioned, replaced whole, and never a user's own."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pivotlink.textio.errors import InputError, PivotlinkError, first_line
from pivotlink.textio.files import FilePath

_LITTER = {".DS_Store", "Thumbs.db"}


@dataclass(frozen=True)
class SavedFolder:
    """A kind of folder, such as a "word space", which `command` makes."""

    kind: str
    command: str
    manifest_name: str
    version: int

    @contextmanager
    def reading(self, folder: FilePath) -> Iterator[dict[str, Any]]:
        """Yield the manifest of a folder of this kind. Failing to read the rest means damage."""
        manifest = self._found_manifest(Path(folder))
        if manifest is None:
            cause = f"not a {self.kind}" if Path(folder).exists() else "no such folder"
            raise InputError(folder, f"{cause}; `pivotlink {self.command}` makes one")
        version = manifest.get("version")
        if isinstance(version, int) and version > self.version:
            cause = f"a {self.kind} of format {version}, but this pivotlink reads {self.version}"
            raise InputError(folder, f"{cause}; upgrade it")
        try:
            yield manifest
        except Exception as error:  # each library that reads a file has errors of its own
            cause = f"the {self.kind} is damaged ({first_line(error)})"
            raise InputError(folder, f"{cause}; run `pivotlink {self.command}` again") from None

    def check_replaceable(self, folder: FilePath) -> None:
        """Refuse a place that cannot be written, or that holds anything of another kind."""
        path = Path(folder).resolve()
        parent = next(parent for parent in (*path.parents, path) if parent.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise PivotlinkError(f"cannot write {folder}: {parent} is not a writable folder")
        if path == Path.cwd():
            raise PivotlinkError(f"{folder} is the current folder; name a new one with --output")
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
        manifest = self._found_manifest(path)
        if manifest is None:
            raise PivotlinkError(
                f"{folder} exists and is not a {self.kind}; choose another --output"
            )
        ours = {self.manifest_name, *_LITTER, *manifest.get("files", ())}
        if others := {entry.name for entry in path.iterdir()} - ours:
            raise PivotlinkError(
                f"{folder} holds {min(others)}, which is no part of a {self.kind}; "
                "move it or choose another --output"
            )

    @contextmanager
    def writing(self, folder: FilePath, **notes: Any) -> Iterator[Path]:
        """Yield an empty folder beside `folder`, and swap it in once it is filled."""
        self.check_replaceable(folder)
        path = Path(folder).resolve()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
                new = Path(scratch, "new")
                new.mkdir()
                yield new
                files = sorted(file.name for file in new.iterdir())
                manifest = {"format": self._format, "version": self.version, "files": files} | notes
                (new / self.manifest_name).write_text(json.dumps(manifest, indent=1), "utf-8")
                for name in files:  # safetensors ignores the umask and shuts other users out
                    shutil.copymode(new / self.manifest_name, new / name)
                _swap(new, path, Path(scratch, "old"))
        except OSError as error:
            raise PivotlinkError(f"cannot write {folder}: {error.strerror or error}") from None

    @property
    def _format(self) -> str:
        return f"pivotlink {self.kind}"

    def _found_manifest(self, folder: Path) -> dict[str, Any] | None:
        try:
            manifest = json.loads((folder / self.manifest_name).read_bytes())
        except (OSError, ValueError, RecursionError):
            return None
        if not isinstance(manifest, dict) or manifest.get("format") != self._format:
            return None
        files = manifest.get("files", [])
        sound = isinstance(files, list) and all(isinstance(name, str) for name in files)
        return manifest if sound else None


def _swap(new: Path, path: Path, old: Path) -> None:
    try:
        if path.exists():
            path.rename(old)
        new.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
