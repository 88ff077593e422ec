"""The cells of a workbook's sheets as text, read by a process with limited memory and time."""

import io
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import orjson

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, open_bytes
from pivotlink.textio.tables.delimited import Row
from pivotlink.textio.tables.typed import cell_text
from pivotlink.textio.unpacking import FREE_BYTES, MAX_RATIO

MAX_BYTES = 250_000_000  # about a million rows of 25 columns

# What a workbook may take: a base, more for each byte of the file, and for two of them a cap.
MEMORY, MEMORY_PER_BYTE, MAX_MEMORY = 1_000_000_000, 100, 6_000_000_000
# One stored string may stand in any number of cells.
TEXT, TEXT_PER_BYTE, MAX_TEXT = 100_000_000, 100, 2_000_000_000
CELLS, CELLS_PER_BYTE = 20_000_000, 2
SECONDS, SECONDS_PER_BYTE = 20, 1e-5

_WORKER = Path(__file__).with_name("workbook_worker.py")
_ADVICE = "delete the rows and columns past your data, or save the sheet as .csv"


@dataclass(frozen=True)
class Sheet:
    name: str
    all_names: list[str]  # of the workbook's sheets
    parts: list[bytes]  # rows as JSON, which takes a tenth of the memory of lists

    def __iter__(self) -> Iterator[Row]:
        for line, row in enumerate((row for part in self.parts for row in orjson.loads(part)), 1):
            yield Row(line, [cell if type(cell) is str else cell_text(cell) for cell in row])


def read_sheets(path: FilePath, choose: Callable[[list[str]], list[str]]) -> list[Sheet]:
    """Read the sheets that `choose` picks from all their names."""
    with open_bytes(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if (size := len(content)) > MAX_BYTES:
        raise InputError(path, f"a workbook of over {MAX_BYTES:,} bytes; save the sheet as .csv")
    if unpacked_size(path, content) > FREE_BYTES + MAX_RATIO * size:
        raise InputError(path, f"unpacks to over {MAX_RATIO} times its size; {_ADVICE}")
    limits = (
        min(MEMORY + MEMORY_PER_BYTE * size, MAX_MEMORY),
        SECONDS + int(SECONDS_PER_BYTE * size),
        CELLS + CELLS_PER_BYTE * size,
        min(TEXT + TEXT_PER_BYTE * size, MAX_TEXT),
    )
    command = [sys.executable, "-P", str(_WORKER), *map(str, limits)]
    pipe = subprocess.PIPE
    # A worker that has ended cannot be written to, and `_answer` tells why.
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as worker,
    ):
        try:
            names = _answer(path, worker, b"%d\n%b" % (size, content))[1]["names"]
            return [
                Sheet(name, names, _answer(path, worker, b"%d\n" % names.index(name))[0])
                for name in choose(names)
            ]
        finally:
            worker.kill()
    raise _too_large(path)


def _answer(
    path: FilePath, worker: subprocess.Popen[bytes], request: bytes
) -> tuple[list[bytes], dict[str, Any]]:
    """Return the lines of rows that answer a request, and the object that ends them."""
    requests, answers = cast(IO[bytes], worker.stdin), cast(IO[bytes], worker.stdout)
    requests.write(request)
    requests.flush()
    parts = []
    while (line := answers.readline()).startswith(b"["):
        parts.append(line)
    if not line.endswith(b"\n"):
        raise _too_large(path)
    end = orjson.loads(line)
    if "Cell limit exceeded" in end.get("damage", ""):  # calamine's own, of 100 million
        raise _too_large(path)
    if "damage" in end:
        raise InputError(path, f"not a readable workbook ({end['damage']})")
    if "corner" in end:
        cause = "a sheet reaches to row {:,}, column {:,}".format(*end["corner"])
        raise InputError(path, f"{cause}, which makes too many cells; {_ADVICE}")
    return parts, end


def _too_large(path: FilePath) -> InputError:
    cause = "takes too much memory or time: a cell lies far out, or it is too large or damaged"
    return InputError(path, f"{cause}; {_ADVICE}")


def unpacked_size(path: FilePath, content: bytes) -> int:
    """Return what a zip file claims to hold. One that lies meets the worker's limits."""
    if not content.startswith(b"PK\x03\x04"):
        return len(content)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for part in archive.infolist():
                archive.open(part).close()
            return sum(part.file_size for part in archive.infolist())
    except (zipfile.BadZipFile, OSError, RuntimeError, ValueError) as error:
        raise InputError(path, f"not a readable workbook ({error})") from None
