"""Side files on a server, as chunks in a companion index, and their copy in the local cache.

The cache has a folder for each URL. In it `content/` holds files named by their SHA-256, so a
rebuild costs only the files that changed, and a generation's folder gives them their names.
"""

import base64
import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from elasticsearch import Elasticsearch
from filelock import FileLock

from pivotlink.indexer.engines.connection import Connection, Refused
from pivotlink.indexer.engines.store import damaged
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import progress

CHUNK_BYTES = 2 << 20
_UNUSED_SECONDS = 30 * 24 * 3600


class SideFile(TypedDict):
    name: str
    bytes: int
    sha256: str
    chunks: int


def upload(connection: Connection, index: str, folder: Path) -> list[SideFile]:
    paths = sorted(folder.iterdir())
    files: list[SideFile] = []
    with progress("Uploading side files", sum(p.stat().st_size for p in paths), "B") as bar:
        for path in paths:
            digest, chunks = hashlib.sha256(), 0
            with path.open("rb") as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    document = b'{"data":"%b"}' % base64.b64encode(chunk)
                    connection.load(index, [(f"{len(files)}-{chunks}", document)])
                    digest.update(chunk)
                    chunks += 1
                    bar.update(len(chunk))
                size = stream.tell()
            files.append(
                SideFile(name=path.name, bytes=size, sha256=digest.hexdigest(), chunks=chunks)
            )
    return files


class Mirror:
    """The local copy of one index's side files. Change it only while it is `locked`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        with _cache_errors():
            key = hashlib.sha256(connection.url.encode()).hexdigest()[:32]
            self._root = cache_folder("servers").absolute() / key
        self._content = self._root / "content"

    @contextmanager
    def locked(self) -> Iterator[None]:
        with _cache_errors(), _lock(self._root):
            self._content.mkdir(parents=True, exist_ok=True)
            self._root.touch()
            yield

    @contextmanager
    def draft(self, generation: str) -> Iterator[Path]:
        """Lend a folder to the one running build, in place of those that killed builds left."""
        folder = self._root / f"draft-{generation}"
        with self.locked():
            for leftover in self._root.glob("draft-*"):
                shutil.rmtree(leftover, ignore_errors=True)
            folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def adopt(self, folder: Path, files: list[SideFile]) -> None:
        """Keep a build's files, which spares its machine the download."""
        for file in files:
            _sync(folder / file["name"])
            _link(folder / file["name"], self._content / file["sha256"])

    def fetch(self, generation: str, index: str, files: list[SideFile]) -> Path:
        """Return a folder with the generation's files, downloading those that are not here."""
        names = [generation, *(file[key] for file in files for key in ("name", "sha256"))]
        if not all(re.fullmatch(r"[^/\\:]+", name) and name.strip(".") for name in names):
            raise damaged(self._connection.url, "a side file's name is a path")
        folder = self._root / f"generation-{generation}"
        self.prune(generation, files)
        folder.mkdir(exist_ok=True)
        absent = [file for file in files if not _is_whole(self._content / file["sha256"], file)]
        with progress("Downloading side files", sum(f["bytes"] for f in absent), "B") as bar:
            for number, file in enumerate(files):
                content = self._content / file["sha256"]
                if not _is_whole(content, file):
                    self._download(index, number, file, bar.update)
                if not _is_whole(folder / file["name"], file):
                    _link(content, folder / file["name"])
        return folder

    def prune(self, generation: str, files: list[SideFile]) -> None:
        """Remove other generations, and the copies of indexes that nobody has opened for long."""
        needed = {file["sha256"] for file in files}
        for folder in self._root.glob("generation-*"):
            if folder.name != f"generation-{generation}":
                shutil.rmtree(folder, ignore_errors=True)
        for content in self._content.iterdir():
            if content.name not in needed:
                with suppress(OSError):  # Windows keeps files that are open
                    content.unlink()
        for other in self._root.parent.glob("*/"):
            with suppress(OSError):  # which includes a lock that is taken
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    with _lock(other).acquire(blocking=False):
                        shutil.rmtree(other)

    def _download(self, index: str, number: int, file: SideFile, report: Any) -> None:
        partial_file, digest = self._content / "partial", hashlib.sha256()
        with partial_file.open("wb") as stream:
            for position in range(file["chunks"]):
                try:
                    reply = self._connection.call(partial(_get, index, f"{number}-{position}"))
                except Refused as error:
                    if error.status != 404:
                        raise
                    cause = f"part of {file['name']} is missing"
                    raise damaged(self._connection.url, cause) from None
                chunk = base64.b64decode(reply["_source"]["data"])
                stream.write(chunk)
                digest.update(chunk)
                report(len(chunk))
        if digest.hexdigest() != file["sha256"]:
            raise damaged(self._connection.url, f"{file['name']} does not match its checksum")
        _sync(partial_file)
        partial_file.replace(self._content / file["sha256"])


def _get(index: str, key: str, client: Elasticsearch) -> Any:
    return client.get(index=index, id=key)


def _lock(root: Path) -> FileLock:
    return FileLock(root.with_suffix(".lock"))


def _is_whole(path: Path, file: SideFile) -> bool:
    return path.is_file() and path.stat().st_size == file["bytes"]


def _sync(path: Path) -> None:
    # Later opens trust the size, which a power cut can leave right over missing data.
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def _link(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, target)


@contextmanager
def _cache_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PivotlinkError(
            f"cannot keep the index's side files in the cache ({error}); "
            "set PIVOTLINK_CACHE to a writable folder with enough room"
        ) from None
