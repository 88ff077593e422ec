"""The files of a trained PBEL encoder: its network, and the titles that it pivots through."""

import json
from pathlib import Path

import xxhash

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
    with PBEL_FOLDER.reading(folder):
        checksum = _checksum(Path(folder))
        if checksum != Path(folder, _CHECKSUM_FILE).read_text().strip():
            raise ValueError("its files have changed")
    return checksum


def read_titles(folder: FilePath) -> list[list[str]]:
    return json.loads(Path(folder, _TITLES_FILE).read_bytes())


def _checksum(folder: Path) -> str:
    files = (folder / name for name in (NETWORK_FILE, _TITLES_FILE))
    return xxhash.xxh3_64_hexdigest(b"".join(map(Path.read_bytes, files)))
