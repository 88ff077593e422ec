"""A table sent with a request, opened by the command line's own code and forgotten after."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from fastapi import HTTPException
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from pivotlink.batch.tables.source import SourceTable
from pivotlink.indexer.sources.facts import MAX_NAME_CHARS
from pivotlink.textio.errors import PARQUET, InputError
from pivotlink.textio.files import EncodingError, FilePath, format_suffix, open_bytes
from pivotlink.textio.pipes import NamedCopy
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import kept_warnings
from pivotlink.textio.tables.reading import TABLE_SUFFIXES
from pivotlink.textio.tables.workbooks import unpacked_size

MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 500
TOO_LARGE = "split it, or use the command line"

Encoding = Literal[
    "utf-16",
    "cp1250",
    "cp1251",
    "cp1252",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp1257",
    "cp874",
    "cp932",
    "cp949",
    "cp950",
    "gb18030",
    "mac-roman",
]

_PAGES_WORDS = {"with --sheet": "under Sheet", "`pivotlink decide --list`": "Its decisions"}
_one_at_a_time = threading.Lock()  # a table is held in memory whole


class Sent(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=MAX_NAME_CHARS)


class Upload(Sent):
    """A file, and how to read it."""

    file_name: str = Field(description="Its suffix tells the format")
    content: Base64Bytes
    encoding: Encoding | None = Field(None, description="Of a text file that is not UTF-8")
    sheet: str | None = None
    heading: str | None = Field(None, description="Marks the header row")


class OpenTable(NamedTuple):
    source: SourceTable
    folder: Path  # for the length of the request
    warnings: list[str]


@contextmanager
def opened(upload: Upload) -> Iterator[OpenTable]:
    """Open the table. Afterwards its `warnings` are ready for the sender, and its files gone."""
    suffix = format_suffix(upload.file_name)
    if suffix == PARQUET:  # its reader has no limit of memory against a file that is made to harm
        raise HTTPException(
            415, "Parquet cannot be uploaded; save it as CSV, or use the command line"
        )
    suffix = suffix if suffix in TABLE_SUFFIXES else ".txt"
    with (
        _one_at_a_time,
        tempfile.TemporaryDirectory(prefix="pivotlink-") as folder,
        kept_warnings() as warnings,  # they are for the sender, and not for the server's log
    ):
        path = NamedCopy(printable(upload.file_name, 80), Path(folder, f"table{suffix}"))
        path.file.write_bytes(upload.content)
        try:
            yield OpenTable(_read(path, upload), Path(folder), warnings)
        except EncodingError as error:  # the page has a list in place of the option
            raise InputError(path, f"{error.fault}; choose its encoding", error.line) from None
    for theirs, ours in _PAGES_WORDS.items():
        warnings[:] = dict.fromkeys(note.replace(theirs, ours) for note in warnings)


def _read(path: FilePath, upload: Upload) -> SourceTable:
    with open_bytes(path) as stream:
        content = stream.read(MAX_UNPACKED_BYTES + 1)
    if max(len(content), unpacked_size(path, content)) > MAX_UNPACKED_BYTES:
        cause = f"the file unpacks to over {MAX_UNPACKED_BYTES // 1_000_000} MB"
        raise HTTPException(413, f"{cause}; {TOO_LARGE}")
    expected = [upload.heading] if upload.heading else []
    source = SourceTable(path, expected, upload.encoding, upload.sheet)
    if len(source.header) > MAX_COLUMNS:
        raise HTTPException(413, f"the table has over {MAX_COLUMNS} columns; {TOO_LARGE}")
    if source.height - source.header_line > MAX_ROWS:
        raise HTTPException(413, f"the table has over {MAX_ROWS:,} rows; {TOO_LARGE}")
    return source
