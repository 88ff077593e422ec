"""Lines of separated values into cells: strict for CSV, wary of bare quotes for TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import BATCH_CHARS, MAX_LINE_CHARS, FilePath, take

MAX_CELL_LINES = 200

_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"(?=\t|\r?\n?\Z)')
_NEEDS_QUOTES = re.compile(r'["\t\r\n,;]')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))


class Row(NamedTuple):
    """A row's cells, and the line of the file on which it starts."""

    line: int
    cells: list[str]


def csv_rows(
    path: FilePath, lines: Iterable[str], first_line: int, delimiter: str, padded: bool
) -> Iterator[Row]:
    """Yield the rows of CSV text, in which every quoted cell must be closed."""
    line, size = first_line, 0

    def measured() -> Iterator[str]:
        nonlocal size
        for text in lines:
            if (size := size + len(text)) > MAX_LINE_CHARS:
                cause = f"a row is longer than {MAX_LINE_CHARS:,} characters; is a quote left open?"
                raise InputError(path, cause, line)
            yield text

    reader = csv.reader(measured(), delimiter=delimiter, skipinitialspace=padded, strict=True)
    try:
        for cells in reader:
            yield Row(line, cells)
            line, size = first_line + reader.line_num, 0
    except csv.Error:
        cause = (
            "a cell opens with a quote that is not closed at the cell's end; "
            'write a quote inside a cell twice, as in """Weird Al"" Yankovic"'
        )
        raise InputError(path, cause, line) from None


def has_needless_quotes(heading: str) -> bool:
    """Tell whether a tab-separated header was written by a program that quotes every text."""
    cells = map(_QUOTED_CELL.match, heading.split("\t"))
    return any(cell and not _NEEDS_QUOTES.search(cell[1]) for cell in cells)


def split_line(line: str, delimiter: str, always_quoted: bool) -> list[str] | None:
    """Return the cells of a row that has one line, or None if its quotes are wrong."""
    if '"' not in line:
        return line.split(delimiter)
    if delimiter == "\t":
        return TabbedLines(iter(()), 2, always_quoted).split([line], 1)[0][0].cells
    try:
        return next(csv_rows("", [line], 1, delimiter, padded=True)).cells
    except InputError:
        return None


class TabbedLines:
    """Splits tab-separated lines, which may be quoted as spreadsheets do or not at all.

    Quotes around a cell are taken off only if a spreadsheet would have put them there, so the
    title `"Heroes"` keeps its own. A cell runs on to further lines only if it holds no tab,
    which every following row does: a bare quote cannot swallow one.
    """

    def __init__(self, lines: Iterator[str], width: int, always_quoted: bool) -> None:
        self._lines, self._width, self._always_quoted = lines, width, always_quoted
        self._ahead: deque[str] = deque()

    def take(self, count: int) -> list[str]:
        """Return the next lines unsplit: those that were looked at, or else up to `count`."""
        lines = list(self._ahead) or take(self._lines, count)
        self._ahead.clear()
        return lines

    def split(self, lines: list[str], first_line: int) -> tuple[list[Row], int]:
        """Return the rows that start in the lines just taken, and the next line's number."""
        self._ahead.extend(lines)
        rows, line = [], first_line
        while line < first_line + len(lines):
            cells, used = self._next_row()
            rows.append(Row(line, cells))
            line += used
        return rows, line

    def rows(self, line: int) -> Iterator[Row]:
        """Yield all the remaining rows, of which the first starts on `line`."""
        while lines := self.take(1):
            rows, line = self.split(lines, line)
            yield from rows

    def _next_row(self) -> tuple[list[str], int]:
        text = self._ahead.popleft()
        bare = text.rstrip("\r\n").split("\t")
        if '"' not in text:
            return bare, 1
        cells, used = self._unquote(text, tabs_inside=len(bare) > self._width)
        if used and (len(cells) > self._width or self._width == 1):
            return bare, 1
        for _ in range(used):
            self._ahead.popleft()
        return cells, used + 1

    def _unquote(self, text: str, tabs_inside: bool) -> tuple[list[str], int]:
        cells: list[str] = []
        start = used = 0
        while True:
            quoted = _QUOTED_CELL.match(text, start)
            if not quoted and text.startswith('"', start) and text.find("\t", start) < 0:
                rest = self._rest_of_cell(used)
                quoted = _QUOTED_CELL.match(text + "".join(rest), start)
                if quoted and "\t" not in quoted[1]:
                    text, used = quoted.string, used + len(rest)
                else:
                    quoted = None
            if quoted and self._is_quoting(quoted[1], tabs_inside):
                cells.append(quoted[1].replace('""', '"'))
                end = text.find("\t", quoted.end())
            else:
                end = text.find("\t", start)
                cells.append(text[start:end] if end >= 0 else text[start:].rstrip("\r\n"))
            if end < 0:
                return cells, used
            start = end + 1

    def _is_quoting(self, inside: str, tabs_inside: bool) -> bool:
        if "\t" in inside:
            return tabs_inside
        return self._always_quoted or not inside or bool(_NEEDS_QUOTES.search(inside))

    def _rest_of_cell(self, skip: int) -> list[str]:
        """Look ahead to the first line on which an open cell would have to end."""
        rest, size = [], 0
        for place in range(skip, skip + MAX_CELL_LINES):
            if place == len(self._ahead):
                self._ahead.extend(islice(self._lines, 1))
                if place == len(self._ahead):
                    break
            rest.append(self._ahead[place])
            size += len(rest[-1])
            if size > BATCH_CHARS or "\t" in rest[-1] or '"' in rest[-1].replace('""', ""):
                break
        return rest
