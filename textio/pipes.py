"""Pipes, copied to disk for readers that look at the top of a file before they read it."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pivotlink.textio.errors import InputError, file_name
from pivotlink.textio.files import MAX_LINE_CHARS, FilePath, open_packed

MAX_PIPE_BYTES = 10_000_000_000


@dataclass(frozen=True)
class NamedCopy(os.PathLike[str]):
    """Opens as the copy, and goes by the original's name in messages."""

    name: str
    file: Path

    def __fspath__(self) -> str:
        return str(self.file)

    def __str__(self) -> str:
        return self.name


def is_pipe(path: FilePath) -> bool:
    """Tell whether `path` may be readable only once, as devices are too."""
    return path == "-" or (Path(path).exists() and not Path(path).is_file())


def copy_pipe(path: FilePath, file: Path) -> FilePath:
    """Copy a pipe to `file`, still packed, and refuse one that seems to have no end."""
    try:
        half_free = shutil.disk_usage(file.parent).free // 2
        with file.open("wb") as copy:
            for piece in _pieces(path):
                if copy.tell() + len(piece) > min(MAX_PIPE_BYTES, half_free):
                    raise InputError(path, _too_much(half_free, file.parent))
                copy.write(piece)
    except OSError as error:
        raise InputError(path, f"cannot be copied to {file.parent}: {error.strerror}") from None
    return NamedCopy(file_name(path), file)


def _pieces(path: FilePath) -> Iterator[bytes]:
    """Packed bytes pass the limit on lines too: about one in 128 looks like a line's end."""
    unbroken = 0
    with open_packed(path) as stream:
        for piece in iter(partial(stream.read, 1 << 16), b""):
            end = max(piece.rfind(b"\n"), piece.rfind(b"\r"))
            unbroken = unbroken + len(piece) if end < 0 else len(piece) - end - 1
            if unbroken > MAX_LINE_CHARS:
                raise InputError(path, f"a line is longer than {MAX_LINE_CHARS:,} bytes")
            yield piece


def _too_much(half_free: int, folder: Path) -> str:
    if half_free < MAX_PIPE_BYTES:
        cause = f"over {half_free:,} bytes, which is half of the free space in {folder}"
    else:
        cause = f"over {MAX_PIPE_BYTES:,} bytes, which is the most for a pipe"
    return f"{cause}; if it has an end, save it as a file and name that"
