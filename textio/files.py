"""Opening users' files, plain or compressed, and the folder for our caches."""

import io
import json
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from platformdirs import user_cache_path
from xopen import xopen

from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.progress import progress

FilePath = str | os.PathLike[str]

MAX_LINE_CHARS = 16_000_000
COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}


def cache_folder(*parts: str) -> Path:
    """Return a folder, made if need be, under `PIVOTLINK_CACHE` or the user's cache."""
    folder = Path(os.environ.get("PIVOTLINK_CACHE") or user_cache_path("pivotlink"), *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def format_suffix(path: FilePath) -> str:
    """Return the suffix that names a file's format: `.tsv` for `Names.TSV.gz`."""
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSION_SUFFIXES else name).suffix


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file, or `-` for standard input, decompressed and with a progress bar."""
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if path == "-" else stack.enter_context(_watched(path))
            yield stack.enter_context(xopen(raw, "rb", threads=0))
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(path, _cause(error)) from None


def read_lines(
    path: FilePath, encoding: str | None = None, newline: str | None = "", errors: str = "strict"
) -> Iterator[str]:
    """Yield a text file's lines with their endings. `newline` and `errors` are as for `open`."""
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding or "utf-8-sig", errors, newline)
        except LookupError:
            raise PivotlinkError(f"--encoding {encoding} is not a known encoding") from None
        number = 0
        try:
            while line := text.readline(MAX_LINE_CHARS):
                number += 1
                if len(line) == MAX_LINE_CHARS:
                    raise InputError(path, f"longer than {MAX_LINE_CHARS:,} characters", number)
                yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object.count(b"\n", 0, error.start)
            raise wrong_encoding(path, encoding, number + 1) from None
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(path, _cause(error), number + 1) from None


def wrong_encoding(path: FilePath, encoding: str | None, line: int) -> InputError:
    cause = (
        f"not {encoding or 'UTF-8'} text; name its encoding with --encoding "
        "(Windows programs often write cp1252 or utf-16)"
    )
    return InputError(path, cause, line)


def parse_json_object(line: str, path: FilePath, number: int) -> dict[str, Any]:
    """Parse one line of a JSON Lines file."""
    try:
        value = json.loads(line.removeprefix("\ufeff"), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid JSON ({getattr(error, 'msg', error)})", number) from None
    if not isinstance(value, dict):
        raise InputError(path, "expected one JSON object on each line", number)
    return value


def read_json_lines(
    path: FilePath, encoding: str | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and object of each line that is not blank."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip():
            yield number, parse_json_object(line, path, number)


@contextmanager
def _watched(path: FilePath) -> Iterator[Any]:
    file = Path(path)
    with file.open("rb") as raw, progress(file.name, file.stat().st_size or None, "B") as bar:
        yield io.BufferedReader(_Counted(raw, bar.update), 1 << 18)


class _Counted(io.RawIOBase):
    """Reports how much of the compressed file has been read, which gives the time left."""

    def __init__(self, raw: io.BufferedReader, report: Any) -> None:
        self._raw, self._report = raw, report

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._raw.readinto(buffer)
        self._report(count)
        return count


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the archive is truncated or damaged ({error})"
