"""Checking an index's files without reading them all each time that it is opened.

A file is read again whenever its size, times or inode are not what they were when it last
matched its checksum. Those states are noted beside the files, or in the cache if that fails.
"""

import hashlib
import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from xxhash import xxh3_128

from pivotlink.textio.files import cache_folder

_NOTES = ".verified"
# File times advance in ticks, so a change in the tick that was noted would not show.
_TICK_SECONDS = 0.02


class Checksum(TypedDict):
    bytes: int
    xxh3: str


def checksum(path: Path) -> Checksum:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, xxh3_128)
        return Checksum(bytes=stream.tell(), xxh3=digest.hexdigest())


def find_damage(root: Path, files: Mapping[str, Checksum], reread: bool = False) -> dict[str, str]:
    """Say what is wrong with each file that is not whole. `reread` trusts no earlier check."""
    noted = _read_notes(root)
    whole, problems = set(), {}
    for name, expected in files.items():
        try:
            status = (root / name).stat()
        except FileNotFoundError:
            problems[name] = f"{name} is missing"
            continue
        state = _state(status, expected)
        if status.st_size != expected["bytes"]:
            problems[name] = f"{name} has {status.st_size:,} bytes instead of {expected['bytes']:,}"
        elif (state in noted and not reread) or _matches(root / name, status, expected):
            whole.add(state)
        else:
            problems[name] = f"{name} does not match its checksum"
    if problems or whole - noted:
        _write_notes(root, whole)
    return problems


def content_states(root: Path, names: Iterable[str]) -> set[str]:
    """Return what identifies the contents of files just checked, for `note_whole`."""
    return {_content_state((root / name).stat()) for name in names}


def note_whole(root: Path, files: Mapping[str, Checksum], contents: set[str]) -> None:
    """Note as whole the files that still have known `contents`.

    Making or removing a hard link changes a file's ctime, which would have it read again.
    """
    with suppress(OSError):
        statuses = {name: (root / name).stat() for name in files}
        for status in statuses.values():
            _await_next_tick(status)
        same = [name for name in files if _content_state(statuses[name]) in contents]
        _write_notes(root, {_state(statuses[name], files[name]) for name in same})


def _matches(path: Path, status: os.stat_result, expected: Checksum) -> bool:
    _await_next_tick(status)
    return checksum(path)["xxh3"] == expected["xxh3"]


def _await_next_tick(status: os.stat_result) -> None:
    if 0 <= (age := time.time() - status.st_ctime) < _TICK_SECONDS:
        time.sleep(_TICK_SECONDS - age)


def _content_state(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def _state(status: os.stat_result, expected: Checksum) -> str:
    return f"{expected['xxh3']}-{_content_state(status)}-{status.st_ctime_ns}"


def _places(root: Path) -> Iterator[Path]:
    """Yield where the notes on `root` may be. In the cache, generations share one file."""
    yield root / _NOTES
    with suppress(OSError):
        yield cache_folder("verified") / xxh3_128(os.fsencode(root.parent)).hexdigest()


def _read_notes(root: Path) -> set[str]:
    states: set[str] = set()
    for place in _places(root):
        with suppress(OSError, ValueError):
            states.update(place.read_text("ascii").split())
    return states


def _write_notes(root: Path, states: set[str]) -> None:
    written = False
    for place in _places(root):
        if not os.access(place.parent, os.W_OK):
            continue
        fresh = place.with_name(f".{uuid.uuid4().hex}")
        with suppress(OSError):  # without notes, the files are only read again
            try:
                if written:
                    place.unlink()
                else:
                    fresh.write_text("\n".join(states), "ascii")
                    fresh.replace(place)
                    written = True
            finally:
                fresh.unlink(missing_ok=True)
