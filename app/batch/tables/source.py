"""A user's table, checked from end to end and read so that it can be written back as it came."""

import codecs
import shutil
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, tee
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from pivotlink.textio.errors import PARQUET, InputError
from pivotlink.textio.files import FilePath, format_suffix, read_lines, text_encoding
from pivotlink.textio.pipes import copy_pipe, is_pipe
from pivotlink.textio.progress import log
from pivotlink.textio.tables.delimited import Row
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.reading import (
    WORKBOOK_SUFFIXES,
    NoHeaderError,
    open_table,
    split_table,
)


class SourceRow(NamedTuple):
    """A row's cells, and in a text file the characters that spelled it, line ending included."""

    line: int
    cells: list[str]
    text: str

    def cell(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""


class SourceTable:
    """Reads the whole file first, so that a fault near its end shows before any linking.

    `width` is that of the longest row: new columns go after it. Besides the usual ones, these are
    the catalogue's fields in `added`, and how the fields agree if it `is_explained`.
    """

    def __init__(
        self, path: FilePath, columns: Sequence[str], encoding: str | None, sheet: str | None
    ) -> None:
        self.path = self._file = path
        self.added: Sequence[str] = ()
        self.is_explained = False
        self._columns, self._encoding = columns, encoding
        if is_pipe(path) and format_suffix(path) not in WORKBOOK_SUFFIXES:
            weakref.finalize(self, shutil.rmtree, scratch := mkdtemp())
            self._file = copy_pipe(path, Path(scratch, f"table{format_suffix(path)}"))
        try:
            table = open_table(self._file, columns, encoding, sheet)
        except NoHeaderError as error:
            advice = ". If it has no header, give the column's number, such as 1"
            may_lack_one = error.columns and format_suffix(path) != PARQUET
            raise InputError(path, error.cause + advice * bool(may_lack_one)) from None
        self.stored = None if table.delimiter else table.verbatim  # a sheet's or Parquet's rows
        self.sheet = table.sheet.name if table.sheet else None
        self.sheets = table.sheet.all_names if table.sheet else []
        self.header, self.header_line = table.header, table.header_line
        self.delimiter, self.declares_delimiter = table.delimiter, table.declares_delimiter
        self.choose(columns)
        self.width, self.height = self._measure(table.verbatim)

        read_as = "utf-8" if self.stored else text_encoding(self._file, encoding)
        self.has_bom = read_as in ("utf-8-sig", "utf-16")
        self.is_utf8 = codecs.lookup(read_as).name.startswith("utf-8")
        self.is_ascii = all(map(str.isascii, self._lines()))
        opening = next(self._lines(), "")
        self.newline = opening[len(opening.rstrip("\r\n")) :] or "\r\n"

    def choose(self, columns: Iterable[str]) -> None:
        """Make `places` tell where these columns are."""
        self.places = {name: self._place(name) for name in columns}

    def rows(self) -> Iterator[SourceRow]:
        """Yield every row, from the file's first."""
        lines, to_split = tee(self._lines())
        rows = self.stored or split_table(self.path, to_split, self._columns).verbatim
        # The file may be growing by our own output.
        for row, following in islice(pairwise(chain(rows, [None])), self.height):
            assert row
            own_lines = islice(lines, following.line - row.line) if following else lines
            yield SourceRow(row.line, row.cells, "".join(own_lines))

    def body(self) -> Iterator[SourceRow]:
        """Yield the rows below the header."""
        return (row for row in self.rows() if row.line > self.header_line)

    def column(self, place: int) -> Iterator[str]:
        """Yield a column's cells below the header."""
        return (row.cell(place) for row in self.body())

    def _lines(self) -> Iterator[str]:
        return iter(()) if self.stored else read_lines(self._file, self._encoding, quiet=True)

    def _place(self, name: str) -> int:
        if name.isdecimal() and f"column_{name}" in self.header:
            name = f"column_{name}"
        alike = [
            place for place, own in enumerate(self.header) if column_key(own) == column_key(name)
        ]
        places = [place for place in alike if self.header[place] == name] or alike
        if not places:
            raise NoHeaderError(self.path, [name], self.header)
        if len(places) > 1:
            log.warning("%s: several columns are named %r; reading the first", self.path, name)
        return places[0]

    def _measure(self, rows: Iterable[Row]) -> tuple[int, int]:
        width = height = overlong = first_overlong = 0
        for line, cells in rows:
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
