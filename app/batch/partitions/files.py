"""The files of a partitioned table: finding them, checking each, and cutting it into parts."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import unquote

from dask.utils import natural_sort_key

from pivotlink.batch.partitions.views import Part, with_keys
from pivotlink.batch.tables.sampling import excerpt
from pivotlink.batch.tables.source import SourceRow, SourceTable
from pivotlink.textio.errors import PARQUET, InputError
from pivotlink.textio.files import COMPRESSION_SUFFIXES, format_suffix
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.reading import HEADER_SEARCH_ROWS

SUFFIXES = (".csv", ".tsv", PARQUET)

_MOST_PARTS = 1000  # each has to skip the lines before it
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class InputFile:
    """`name` is its path within the input, and `stamp` differs once its content may."""

    path: Path
    name: str
    stamp: list[int]

    @property
    def stem(self) -> str:
        name = Path(self.name)
        unpacked = name.with_suffix("") if name.suffix.lower() in COMPRESSION_SUFFIXES else name
        return unpacked.with_suffix("").as_posix()

    @property
    def keys(self) -> dict[str, str]:
        """What folders such as `country=FR` say of all its rows."""
        pairs = (folder.split("=", 1) for folder in Path(self.name).parent.parts if "=" in folder)
        return {unquote(key): unquote(value).replace(_NO_VALUE, "") for key, value in pairs}

    def check_unchanged(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise InputError(self.path, "it changed during this job; run the same command again")


@dataclass(frozen=True)
class Survey:
    """`header` and `excerpt` have the `keys` too, as further columns."""

    keys: dict[str, str]
    header: list[str]
    name_place: int
    excerpt: list[list[str]]
    parts: list[Part]
    heights: list[int]


def input_files(named: str, output: Path) -> list[InputFile]:
    """Return a folder's tables, those that fit a pattern, or one file, in natural order."""
    given = Path(named).absolute()
    if given.is_dir():
        root, found = given, list(given.rglob("*"))
    elif given.exists():
        root, found = given.parent, [given]
    else:
        root = Path(*takewhile(lambda part: not glob.has_magic(part), given.parent.parts))
        found = list(root.glob(str(given.relative_to(root))))
    files = [
        InputFile(path, path.relative_to(root).as_posix(), _stamp(path))
        for path in found
        if path.is_file() and format_suffix(path) in SUFFIXES and path.stat().st_size
        if path == given or not _is_hidden(path.relative_to(root))
        if not path.resolve().is_relative_to(output.resolve())
    ]
    if not files:
        cause = "found no .csv, .tsv or .parquet file with rows, outside --output"
        raise InputError(named, f"{cause}; name a file, a folder or a pattern such as 'in/*.csv'")
    for one, other in pairwise(sorted(files, key=lambda file: file.stem)):
        if one.stem == other.stem or format_suffix(one.name) != format_suffix(other.name):
            cause = f"it has both {one.name} and {other.name}"
            raise InputError(named, f"{cause}; choose one kind with a pattern such as 'in/*.csv'")
    return sorted(files, key=lambda file: natural_sort_key(file.name))


def survey(file: InputFile, columns: Sequence[str], encoding: str | None, size: int) -> Survey:
    """Read a whole file, and cut it into parts of `size` rows. The first column has the names."""
    if not file.path.exists():
        raise InputError(file.path, "a worker cannot see it; all need it under this same path")
    keyed = set(map(column_key, file.keys))
    own = [columns[0], *(name for name in columns[1:] if column_key(name) not in keyed)]
    source = SourceTable(file.path, own, encoding, None)
    keys = {key: value for key, value in file.keys.items() if key not in source.header}
    header, size = [*source.header, *keys], max(size, source.height // _MOST_PARTS)
    starts: list[int] = []
    heights: list[int] = []
    top, end = None, source.header_line + 1

    def counted() -> Iterator[SourceRow]:
        nonlocal top, end
        for row in with_keys(source, keys):
            if top is None and row.line > HEADER_SEARCH_ROWS + 1:
                top = row.line - 1
            if row.line > source.header_line:
                if not heights or heights[-1] == size:
                    starts.append(row.line)
                    heights.append(0)
                heights[-1] += 1
                end = row.line + len(row.text) + 1  # a row has no more lines than characters
                yield row

    rows = excerpt(counted(), place := source.places[columns[0]], len(header))
    bounds = pairwise([*(starts or [end]), end])
    parts = [Part(source, range(*lines), top or end) for lines in bounds]
    return Survey(keys, header, place, rows, parts, heights or [0])


def _is_hidden(name: Path) -> bool:
    """Spark and others keep their own notes under such names."""
    return any(part.startswith(("_", ".")) and "=" not in part for part in name.parts)


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
