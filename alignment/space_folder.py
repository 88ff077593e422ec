"""The files of an aligned word space."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pivotlink.alignment.word_vectors import WordVectors
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath

FORMAT = "pivotlink word space"
VERSION = 1

_MANIFEST = "space.json"
_WORDS = "words.json"
_ARRAYS = ("source.npy", "english.npy", "english-hubness.npy")
_DISPOSABLE = {_MANIFEST, _WORDS, *_ARRAYS, ".DS_Store", "Thumbs.db"}


def read_space(folder: FilePath) -> tuple[WordVectors, WordVectors, np.ndarray]:
    """Return the source table, the English table and the English words' hubness."""
    path = Path(folder)
    manifest = _manifest(path)
    if manifest is None:
        cause = "not a word space" if path.exists() else "no such folder"
        raise InputError(folder, f"{cause}; `pivotlink align` makes one")
    version = manifest.get("version")
    if isinstance(version, int) and version > VERSION:
        cause = f"a word space of format {version}, but this pivotlink reads {VERSION}; upgrade it"
        raise InputError(folder, cause)
    try:
        words = json.loads((path / _WORDS).read_bytes())
        arrays = [np.asarray(np.lib.format.open_memmap(path / name, "r")) for name in _ARRAYS]
        size, dimensions = len(words["english"]), manifest["dimensions"]
        shapes = [(len(words["source"]), dimensions), (size, dimensions), (size,)]
        if version != VERSION or [array.shape for array in arrays] != shapes:
            raise ValueError("its files do not belong together")
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"the word space is damaged ({error}); run `pivotlink align` again"
        raise InputError(folder, cause) from None
    source, english, hubness = arrays
    return WordVectors(words["source"], source), WordVectors(words["english"], english), hubness


def check_replaceable(folder: FilePath) -> None:
    """Refuse a place that cannot be written, or that holds anything besides a word space."""
    path = Path(folder).resolve()
    parent = next(parent for parent in (*path.parents, path) if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise PivotlinkError(f"cannot write {folder}: {parent} is not a writable folder")
    if not path.exists():
        return
    if path == Path.cwd():
        raise PivotlinkError(f"{folder} is the current folder; name a new one with --output")
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else {path.name}
    if names and _manifest(path) is None:
        raise PivotlinkError(f"{folder} exists and is not a word space; choose another --output")
    if others := names - _DISPOSABLE:
        raise PivotlinkError(
            f"{folder} holds {min(others)}, which is no part of a word space; "
            "move it or choose another --output"
        )


def write_space(
    folder: FilePath, source: WordVectors, english: WordVectors, english_hubness: np.ndarray
) -> None:
    """Write the files beside `folder`, then swap them in."""
    check_replaceable(folder)
    path = Path(folder).resolve()
    manifest = {"format": FORMAT, "version": VERSION, "dimensions": source.dimensions}
    words = {"source": list(source.words), "english": list(english.words)}
    arrays = (source.vectors, english.vectors, english_hubness)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
            new = Path(scratch, "new")
            new.mkdir()
            for name, array in zip(_ARRAYS, arrays, strict=True):
                np.save(new / name, np.asarray(array, np.float32), allow_pickle=False)
            (new / _WORDS).write_text(json.dumps(words, ensure_ascii=False), "utf-8")
            (new / _MANIFEST).write_text(json.dumps(manifest), "utf-8")
            _swap(new, path, Path(scratch, "old"))
    except OSError as error:
        raise PivotlinkError(f"cannot write {folder}: {error.strerror or error}") from None


def _swap(new: Path, path: Path, old: Path) -> None:
    try:
        if path.exists():
            path.rename(old)
        new.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None
