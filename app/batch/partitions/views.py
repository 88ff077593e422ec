"""Tables that are no file of their own: some rows of one, or rows that are held in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from pivotlink.batch.tables.source import SourceRow, SourceTable
from pivotlink.textio.files import FilePath
from pivotlink.textio.tables.parquet import ParquetRows


class Part(SourceTable):
    """A checked file's header, and the rows that start on some `lines`, with their own numbers.

    A text file's first `top` lines are read again, so that it is understood in the same way.
    """

    def __init__(self, whole: SourceTable, lines: range, top: int) -> None:
        vars(self).update(vars(whole))
        self.lines, self._top, self._skipped = lines, top, max(0, lines.start - 1 - top)
        if isinstance(whole.stored, ParquetRows):
            self.stored, self._skipped = whole.stored.only(lines), 0

    def rows(self) -> Iterator[SourceRow]:
        for row in super().rows():
            line = row.line + self._skipped * (row.line > self._top)
            if line <= self.header_line or line in self.lines:
                yield row._replace(line=line)

    def _lines(self) -> Iterator[str]:
        lines, rest = super()._lines(), max(0, self.lines.stop - 1 - self._top)
        return chain(islice(lines, self._top), islice(lines, self._skipped, rest))


class Held(SourceTable):
    """Rows in memory, to be asked with and never written."""

    def __init__(
        self, path: FilePath, header: Sequence[str], rows: Iterable[SourceRow], header_line: int = 0
    ) -> None:
        self.path, self.header, self.header_line = path, list(header), header_line
        self._rows = list(rows)
        self.height = len(self._rows)

    def rows(self) -> Iterator[SourceRow]:
        return iter(self._rows)


def numbered(rows: Iterable[list[str]]) -> Iterator[SourceRow]:
    return (SourceRow(line, cells, "") for line, cells in enumerate(rows, 1))


def with_keys(source: SourceTable, keys: Mapping[str, str]) -> Iterator[SourceRow]:
    """Yield the rows with a cell for each key that their folder's name has."""
    width, values = len(source.header), list(keys.values())
    for row in source.rows():
        yield row._replace(cells=(row.cells + [""] * width)[:width] + values) if keys else row
