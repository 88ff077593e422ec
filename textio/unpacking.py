"""A file's bytes, unpacked if it is an archive, and refused if they go on without end."""

import io
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from typing import Any

from xopen import xopen

from pivotlink.textio.errors import InputError

MAX_RATIO = 500  # unpacked to packed; dumps reach about 100
FREE_BYTES = 20_000_000  # this much may come of the smallest archive
MAX_BLANK_LINES = 2_000_000  # Excel may write a million under a table
MAX_BLANK_BYTES = 100_000_000

# Read in small pieces, what has been read is close to what has been unpacked.
_PACKED_PIECE = 1 << 15


class BrokenFileError(InputError):
    """The file cannot be read or unpacked past this point. What came before it is sound."""


def failure_cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the archive is truncated or damaged ({error})"


class Packed(io.RawIOBase):
    """A file as it is stored. It reports how much has been read, which gives the time left."""

    def __init__(self, file: Any, report: Callable[[int], object]) -> None:
        self._file, self._report = file, report
        self._ahead = b""
        self.count = 0

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        with suppress(OSError):  # reading will meet it again, and report it
            self._ahead = self._ahead or self._file.read1(size)
        return self._ahead

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), _PACKED_PIECE)
        piece, self._ahead = self._ahead[:size], self._ahead[size:]
        piece = piece or self._file.read1(size)
        buffer[: len(piece)] = piece
        self.count += len(piece)
        self._report(len(piece))
        return len(piece)


class Unpacked(io.RawIOBase):
    """The content of a file, whose first bytes tell if and how it is packed."""

    closed = False  # it owns no file; the inherited property would be worked out for every line

    def __init__(self, path: str | PathLike[str], packed: Packed, max_ratio: int) -> None:
        self._path, self._packed, self._max_ratio = path, packed, max_ratio
        stream: Any = xopen(packed, "rb", threads=0)  # type: ignore[call-overload]
        self._read = getattr(stream, "read1", stream.read)
        self._count = self._blank_lines = self._blank_bytes = 0

    def close(self) -> None:
        """The inherited one would make `flush` fail, while `closed` says that it may be called."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            piece = self._read(len(buffer))
        except Exception as error:  # each library that xopen may choose has errors of its own
            raise BrokenFileError(self._path, failure_cause(error)) from None
        self._count += len(piece)
        if self._count > FREE_BYTES + self._max_ratio * self._packed.count:
            cause = f"unpacks to over {self._max_ratio:,} times its size"
            raise InputError(self._path, f"{cause}; if you trust it, unpack it first")
        if piece.isspace():
            self._count_blank(piece)
        else:
            self._blank_lines = self._blank_bytes = 0
        buffer[: len(piece)] = piece
        return len(piece)

    def _count_blank(self, piece: bytes) -> None:
        self._blank_lines += max(piece.count(b"\n"), piece.count(b"\r"))
        self._blank_bytes += len(piece)
        if self._blank_lines > MAX_BLANK_LINES:
            raise InputError(self._path, f"over {MAX_BLANK_LINES:,} blank lines in a row")
        if self._blank_bytes > MAX_BLANK_BYTES:
            raise InputError(self._path, f"over {MAX_BLANK_BYTES:,} bytes of blank space in a row")
