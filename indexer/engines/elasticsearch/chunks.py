"""A generation's files on a server, as chunks in a companion index.

A chunk's id is its checksum, so only the chunks that changed are sent or fetched. A file's first
chunk is small, because appending rows also changes the header.
"""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import orjson
from xxhash import xxh3_128_hexdigest

from pivotlink.indexer.engines.checksums import Checksum
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.store import damaged
from pivotlink.textio.progress import progress

CHUNK_FIELDS = {"data": {"type": "binary"}}
HEAD_BYTES = 4096
CHUNK_BYTES = 1 << 20

_CHUNKS_PER_REQUEST = 4
_PACKED = {"accept-encoding": "gzip"}  # which undoes the third that base64 adds


class Chunks:
    """`listing` is the id of one more chunk, which lists those of each file."""

    def __init__(self, connection: Connection, index: str, listing: str) -> None:
        self._connection, self._index, self.listing = connection, index, listing
        self._by_file: dict[str, list[str]] | None = None

    @property
    def by_file(self) -> dict[str, list[str]]:
        if self._by_file is None:
            self._by_file = orjson.loads(self._get(self.listing, "the list of side files"))
        return self._by_file

    @property
    def ids(self) -> set[str]:
        return {self.listing}.union(*self.by_file.values())

    def download(
        self, name: str, target: Path, similar: Path | None, report: Callable[[int], object]
    ) -> None:
        """Write a file, taking from a `similar` one the chunks that it has in the same place."""
        with target.open("wb") as stream, ExitStack() as stack:
            local: Iterator[bytes] = iter(())
            if similar:
                local = _split(stack.enter_context(similar.open("rb")))
            for key in self.by_file[name]:
                chunk = next(local, b"")
                if xxh3_128_hexdigest(chunk) != key:
                    chunk = self._get(key, name)
                report(stream.write(chunk))

    def verify(self) -> None:
        with progress("Checking the server's side files", len(self.ids) - 1, "chunks") as bar:
            for key, name in {k: name for name, keys in self.by_file.items() for k in keys}.items():
                self._get(key, name)
                bar.update()

    def _get(self, key: str, name: str) -> bytes:
        reply = self._connection.call(
            lambda es: es.options(headers=_PACKED).get(index=self._index, id=key), unless=404
        )
        if reply is None:
            raise damaged(self._connection.url, f"part of {name} is missing")
        with suppress(KeyError, TypeError, ValueError):
            chunk = base64.b64decode(reply["_source"]["data"])
            if xxh3_128_hexdigest(chunk) == key:
                return chunk
        raise damaged(self._connection.url, f"{name} does not match its checksum")


def upload(
    connection: Connection,
    index: str,
    root: Path,
    files: Mapping[str, Checksum],
    unchanged: Mapping[str, list[str]],
    held: set[str],
) -> Chunks:
    """Make `index`, which has the chunks `held`, hold just those of the files under `root`."""
    by_file, present, waiting = dict(unchanged), set(held), []

    def send(chunk: bytes) -> str:
        if (key := xxh3_128_hexdigest(chunk)) not in present:
            present.add(key)
            waiting.append((key, b'{"data":"%b"}' % base64.b64encode(chunk)))
        if len(waiting) == _CHUNKS_PER_REQUEST:
            connection.load(index, waiting)
            waiting.clear()
        return key

    changed = [name for name in files if name not in unchanged]
    with progress("Uploading side files", sum(files[n]["bytes"] for n in changed), "B") as bar:
        for name in changed:
            by_file[name] = []
            with (root / name).open("rb") as stream:
                for chunk in _split(stream):
                    by_file[name].append(send(chunk))
                    bar.update(len(chunk))
    listing = send(orjson.dumps(by_file))
    connection.load(index, waiting)
    connection.delete(index, sorted(present.difference([listing], *by_file.values())))
    return Chunks(connection, index, listing)


def _split(stream: IO[bytes]) -> Iterator[bytes]:
    size = HEAD_BYTES
    while chunk := stream.read(size):
        yield chunk
        size = CHUNK_BYTES
