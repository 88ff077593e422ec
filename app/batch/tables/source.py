"""A user's table, checked from end to end and copied so that it can be written back as it came."""

import codecs
import json
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory, gettempdir
from typing import NamedTuple

from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix, read_lines, text_encoding
from pivotlink.textio.pipes import copy_pipe, is_pipe
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log
from pivotlink.textio.tables.reading import (
    WORKBOOK_SUFFIXES,
    NoHeaderError,
    Row,
    column_key,
    open_table,
    split_table,
)

_LISTED_COLUMNS = 40
_CHUNK_CHARS = 1 << 16
_HELD_BYTES = 1 << 22


class SourceRow(NamedTuple):
    """A row's cells, and in a text file the characters that spelled it, line ending included."""

    line: int
    cells: list[str]
    text: str

    def cell(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""


class _Lines:
    """A copy of a text's lines, on disk if they are many, that can be read again and again."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._file = SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.count, self.is_ascii = 0, True
        chunk: list[str] = []
        size = 0
        for line in lines:
            chunk.append(line)
            if (size := size + len(line)) >= _CHUNK_CHARS:
                self._write(chunk)
                chunk, size = [], 0
        self._write(chunk)

    def __iter__(self) -> Iterator[str]:
        offset = 0
        while True:
            self._file.seek(offset)
            if not (chunk := self._file.readline()):
                return
            offset += len(chunk)
            yield from json.loads(chunk)

    def _write(self, chunk: list[str]) -> None:
        line = json.dumps(chunk, ensure_ascii=False) + "\n"
        try:
            self._file.write(line.encode(errors="surrogatepass"))
        except OSError as error:
            cause = f"the table cannot be copied to {gettempdir()}: {error.strerror}"
            raise PivotlinkError(f"{cause}; make room there, or set TMPDIR") from None
        self.count += len(chunk)
        self.is_ascii &= all(map(str.isascii, chunk))


class SourceTable:
    """Reads the whole file first, so that a fault near its end shows before any linking.

    `width` is that of the longest row: new columns go after it.
    """

    def __init__(
        self, path: FilePath, columns: Sequence[str], encoding: str | None, sheet: str | None
    ) -> None:
        self.path = path
        self._lines, read_as = _Lines([]), "utf-8"
        self._rows: Callable[[], Iterator[Row]]
        try:
            if format_suffix(path) in WORKBOOK_SUFFIXES:
                table = open_table(path, columns, None, sheet)
                rows = _Lines(json.dumps(row, ensure_ascii=False) for row in table.verbatim)
                self._rows = lambda: (Row(*json.loads(row)) for row in rows)
            else:
                lines, read_as = _copied_lines(path, encoding)
                self._lines = lines
                table = split_table(path, iter(lines), columns)
                self._rows = lambda: split_table(path, iter(lines), columns).verbatim
        except NoHeaderError as error:
            raise _no_column(path, columns[0], error.fullest_row) from None
        self.header, self.delimiter, self.sheet = table.header, table.delimiter, table.sheet
        self.header_line = len(table.preamble) + 1
        self.places = {name: self._place(name) for name in columns}

        opening = next(iter(self._lines), "")
        self.has_bom = read_as in ("utf-8-sig", "utf-16")
        self.is_utf8 = codecs.lookup(read_as).name.startswith("utf-8")
        self.newline = opening[len(opening.rstrip("\r\n")) :] or "\r\n"
        self.declares_delimiter = opening.lstrip('\ufeff"').lower().startswith("sep=")
        self.is_ascii = self._lines.is_ascii
        self.width, self.height = self._measure()

    def rows(self) -> Iterator[SourceRow]:
        """Yield every row, from the file's first."""
        lines, end = iter(self._lines), Row(self._lines.count + 1, [])
        for (line, cells), following in pairwise(chain(self._rows(), [end])):
            text = "".join(islice(lines, max(following.line - line, 0)))
            yield SourceRow(line, cells, text.removeprefix("\ufeff") if line == 1 else text)

    def _place(self, name: str) -> int:
        alike = [
            place for place, own in enumerate(self.header) if column_key(own) == column_key(name)
        ]
        places = [place for place in alike if self.header[place] == name] or alike
        if not places:
            raise _no_column(self.path, name, self.header)
        if len(places) > 1:
            log.warning("%s: several columns are named %r; reading the first", self.path, name)
        return places[0]

    def _measure(self) -> tuple[int, int]:
        width = height = overlong = first_overlong = 0
        for line, cells in self._rows():
            height += 1
            if line >= self.header_line:
                width = max(width, len(cells))
                if any(map(str.strip, cells[len(self.header) :])):
                    overlong, first_overlong = overlong + 1, first_overlong or line
        if overlong:
            cause = (
                f"more cells than the header has ({overlong:,} such row(s)). They are kept; "
                "check that no cell lacks its quotes"
            )
            log.warning("%s", InputError(self.path, cause, first_overlong))
        return width, height


def _copied_lines(path: FilePath, encoding: str | None) -> tuple[_Lines, str]:
    with TemporaryDirectory() as scratch:
        # As bytes, an endless pipe reaches its limit a hundred times sooner than as lines.
        file = copy_pipe(path, Path(scratch, "table")) if is_pipe(path) else path
        return _Lines(read_lines(file, encoding)), text_encoding(file, encoding)


def _no_column(path: FilePath, name: str, header: Sequence[str]) -> InputError:
    names = [repr(printable(own, 60)) for own in header if own]
    listed = ", ".join(names[:_LISTED_COLUMNS] + ["…"] * (len(names) > _LISTED_COLUMNS))
    return InputError(path, f"no column is named {name!r}; the columns are {listed}")
