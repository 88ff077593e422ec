"""The files of a trained PBEL encoder: its network, and the titles that it pivots through."""

import json
from pathlib import Path

import xxhash

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.saved_folder import SavedFolder

PBEL_FOLDER = SavedFolder("PBEL encoder", "train-pbel", "pbel.json", version=1)
NETWORK_FILE = "network.onnx"

_TITLES_FILE = "titles.json"
_CHECKSUM_FILE = "checksum.txt"


def seal(folder: Path, titles: list[tuple[str, str]]) -> None:
    """Complete a folder that has its network."""
    (folder / _TITLES_FILE).write_text(json.dumps(titles, ensure_ascii=False), "utf-8")
    (folder / _CHECKSUM_FILE).write_text(_checksum(folder))


def checked_fingerprint(folder: FilePath) -> str:
    """Return what tells this encoder from any other, if its files are as they were written."""
    PBEL_FOLDER.manifest(folder)
    try:
        checksum = _checksum(Path(folder))
        if checksum.encode() == Path(folder, _CHECKSUM_FILE).read_bytes().strip():
            return checksum
        cause = "its files have changed"
    except OSError as error:
        cause = str(error)
    advice = "run `pivotlink train-pbel` again"
    raise InputError(folder, f"the PBEL encoder is damaged ({cause}); {advice}")


def read_titles(folder: FilePath) -> list[tuple[str, str]]:
    return [
        (title, english) for title, english in json.loads(Path(folder, _TITLES_FILE).read_bytes())
    ]


def _checksum(folder: Path) -> str:
    digest = xxhash.xxh3_64()
    for name in (NETWORK_FILE, _TITLES_FILE):
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()
