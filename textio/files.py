"""Opening users' files, plain or compressed, and the folder for our caches."""

import io
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.progress import progress
from pivotlink.textio.unpacking import MAX_RATIO, BrokenFileError, Packed, Unpacked, failure_cause

FilePath = str | os.PathLike[str]

MAX_LINE_CHARS = 16_000_000
COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
BATCH_CHARS = 8_000_000

_FENCE = re.compile(r"\ufeff?```[\w-]*\s*")
_Item = TypeVar("_Item")


class EncodingError(InputError):
    """Bytes that are not text in the encoding in which they were read."""

    def __init__(self, path: FilePath, encoding: str | None, line: int) -> None:
        self.fault = f"not {encoding or 'UTF-8'} text"
        advice = "name its encoding with --encoding (Windows programs often write cp1252 or utf-16)"
        if not Path(str(path)).suffix:
            advice += ". A workbook or Parquet must be a file, with a suffix such as .xlsx"
        super().__init__(path, f"{self.fault}; {advice}", line)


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
def open_packed(path: FilePath, quiet: bool = False) -> Iterator[Packed]:
    """Open a file, or `-` for standard input, as it is stored and with a progress bar."""
    if path == "-":
        yield Packed(sys.stdin.buffer, lambda _: None)
        return
    with ExitStack() as stack:
        file = Path(path)
        try:
            raw = stack.enter_context(file.open("rb"))
        except OSError as error:
            raise InputError(path, failure_cause(error)) from None
        bar = stack.enter_context(progress(file.name, file.stat().st_size or None, "B"))
        yield Packed(raw, (lambda _: None) if quiet else bar.update)


@contextmanager
def open_bytes(
    path: FilePath, max_ratio: int = MAX_RATIO, quiet: bool = False
) -> Iterator[io.BufferedReader]:
    """Open a file, or `-` for standard input, decompressed and with a progress bar."""
    with open_packed(path, quiet) as packed:
        yield io.BufferedReader(Unpacked(path, packed, max_ratio), 1 << 16)


def text_encoding(path: FilePath, named: str | None) -> str:
    """Return the encoding in which `read_lines` reads a file."""
    with open_bytes(path) as stream:
        return _encoding_of(stream, named)


def _encoding_of(stream: io.BufferedReader, named: str | None) -> str:
    """A byte order mark overrules the named encoding. Three bytes can show nothing but a mark."""
    marked = json.detect_encoding(stream.peek(3)[:3])
    return named if named and marked == "utf-8" else marked


def read_lines(
    path: FilePath,
    encoding: str | None = None,
    newline: str | None = "",
    errors: str = "strict",
    quiet: bool = False,
) -> Iterator[str]:
    """Yield a text file's lines with their endings. `newline` and `errors` are as for `open`."""
    with open_bytes(path, quiet=quiet) as stream:
        try:
            text = io.TextIOWrapper(stream, _encoding_of(stream, encoding), errors, newline)
        except LookupError:
            raise PivotlinkError(f"--encoding {encoding} is not a known encoding") from None
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARS), ""), 1):
                if len(line) == MAX_LINE_CHARS:
                    raise InputError(path, f"longer than {MAX_LINE_CHARS:,} characters", number)
                if number == 1 and "\0" in line:
                    raise EncodingError(path, encoding, 1)
                yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object.count(b"\n", 0, error.start)
            raise EncodingError(path, encoding, number + 1) from None
        except BrokenFileError as error:
            raise BrokenFileError(path, error.cause, number + 1) from None


def without_fences(lines: Iterator[str]) -> Iterator[str]:
    """Blank the ``` lines around text that was copied from Markdown."""
    first = list(islice(lines, 1))
    if not (first and _FENCE.fullmatch(first[0])):
        return chain(first, lines)
    return ("\n" if _FENCE.fullmatch(line) else line for line in chain(first, lines))


def take(
    items: Iterable[_Item], count: int, size: Callable[[Any], int] = len, room: int = BATCH_CHARS
) -> list[_Item]:
    """Return the next `count` items, or fewer if they are long, so that a batch fits in memory."""
    taken = []
    for item in islice(items, count):
        taken.append(item)
        if (room := room - size(item)) < 0:
            break
    return taken


def batched(
    items: Iterator[_Item], count: int, size: Callable[[Any], int] = len, room: int = BATCH_CHARS
) -> Iterator[list[_Item]]:
    return iter(partial(take, items, count, size, room), [])


def _finite(text: str) -> float | None:
    """NaN and infinity count as missing, since JSON output could not repeat them."""
    return number if math.isfinite(number := float(text)) else None


_JSON = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def parse_json_object(line: str, path: FilePath, number: int) -> dict[str, Any]:
    """Parse one line of a JSON Lines file."""
    try:
        value = _JSON.decode(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid JSON ({getattr(error, 'msg', error)})", number) from None
    if not isinstance(value, dict):
        raise InputError(path, "expected one JSON object on each line", number)
    return value


def numbered_content(path: FilePath, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is not blank."""
    for number, line in enumerate(without_fences(read_lines(path, encoding)), 1):
        if not line.isspace():
            yield number, line


def read_json_lines(
    path: FilePath, encoding: str | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and object of each line that is not blank."""
    for number, line in numbered_content(path, encoding):
        yield number, parse_json_object(line, path, number)
