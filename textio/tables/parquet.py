"""Parquet files: read as text batch by batch, and written row by row."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO, Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pivotlink.textio.errors import PARQUET, InputError, first_line
from pivotlink.textio.files import FilePath, open_bytes
from pivotlink.textio.pipes import is_pipe
from pivotlink.textio.tables.delimited import Row
from pivotlink.textio.tables.typed import cells_text, column_text
from pivotlink.textio.unpacking import FREE_BYTES, MAX_RATIO

BATCH_CELLS = 200_000
GROUP_ROWS = 65_536

_ROW_LABELS = re.compile(r"__index_level_\d+__")  # pandas' name for an index that has none
_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class ParquetRows:
    """The header and rows as text, numbered as a CSV file's lines. They can be read again."""

    def __init__(self, path: FilePath) -> None:
        self._path, self._source = path, Path(path)
        with open_bytes(path, quiet=True) as stream:
            if is_pipe(path) or self._source.suffix.lower() != PARQUET:  # or it is compressed
                self._source = pa.py_buffer(stream.read())
        with self._opened() as file:
            self.schema: pa.Schema = file.schema_arrow
            groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
            self._starts = list(accumulate((group.num_rows for group in groups), initial=0))
            self._rows = range(self._starts[-1])
            chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
            self._room = FREE_BYTES + MAX_RATIO * sum(one.total_compressed_size for one in chunks)
            self._check_size(
                sum(max(one.num_values, one.total_uncompressed_size) for one in chunks)
            )
            plain = {one.path_in_schema for one in chunks if not one.has_dictionary_page}
            flat = {one.path_in_schema for one in chunks}.intersection(self.schema.names)
            self._repeating = list(flat - plain)
        # Row labels come first and have no heading, as when pandas writes CSV.
        names = ["" if _ROW_LABELS.fullmatch(name) else name.strip() for name in self.schema.names]
        self._order = sorted(range(len(names)), key=lambda place: bool(names[place]))
        self.header = [names[place] for place in self._order]

    def only(self, lines: range) -> Self:
        """Return the header and the rows with these numbers."""
        part = copy(self)
        part._rows = range(lines.start - 2, lines.stop - 2)
        return part

    def __iter__(self) -> Iterator[Row]:
        yield Row(1, self.header)
        for lines, columns in self.texts():
            rows = zip(*(column.to_pylist() for column in columns), strict=True)
            yield from map(Row, lines, map(list, rows))

    def texts(self) -> Iterator[tuple[range, list[pa.Array]]]:
        """Yield some rows' numbers and their columns as strings."""
        line, size = self._rows.start + 2, 0
        # A text that is stored once may stand in any number of rows: measure it before copying.
        with self._opened(self._repeating) as file:
            for batch in self._batches(file):
                self._check_size(size := size + sum(map(_unpacked_size, batch.columns)))
                columns = [column_text(batch.column(place)) for place in self._order]
                for column in columns:
                    column.validate(full=True)
                yield range(line, line + len(batch)), columns
                line += len(batch)

    def typed(self) -> Iterator[pa.RecordBatch]:
        """Yield the rows as they are stored."""
        with self._opened() as file:
            yield from self._batches(file)

    def _batches(self, file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
        first, stop = self._rows.start, self._rows.stop
        groups = [n for n, (a, b) in enumerate(pairwise(self._starts)) if a < stop and b > first]
        at = self._starts[groups[0]] if groups else stop
        for batch in file.iter_batches(BATCH_CELLS // max(len(self.header), 4) + 1, groups):
            if at + len(batch) > first:
                yield batch[max(first - at, 0) : stop - at]
            if (at := at + len(batch)) >= stop:
                return

    @contextmanager
    def _opened(self, repeating: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self._source, read_dictionary=repeating) as file:
                yield file
        except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
            cause = f"not a readable Parquet file ({first_line(error)})"
            raise InputError(self._path, cause) from None

    def _check_size(self, size: int) -> None:
        if size > self._room:
            cause = f"unpacks to over {MAX_RATIO} times its size; if you trust it, save it as .csv"
            raise InputError(self._path, cause)


def _unpacked_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return column.nbytes
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0


def typed_columns(kinds: Mapping[str, type], rows: Sequence[Sequence[object]]) -> pa.Table:
    """Return rows as a table whose columns are of these kinds: int, float, bool or else text."""
    columns = {}
    for place, (name, kind) in enumerate(kinds.items()):
        cells = [row[place] for row in rows]
        if kind in _TYPES:
            columns[name] = pa.array(cells, _TYPES[kind])
        else:
            missing = pa.array([cell is None for cell in cells], pa.bool_())
            columns[name] = pc.if_else(missing, None, cells_text(cells))
    return pa.table(columns)


@contextmanager
def writing_rows(stream: IO[bytes], kinds: Mapping[str, type]) -> Iterator[Callable[[Any], None]]:
    """Yield a function that takes one row. `kinds` is as for `typed_columns`."""
    waiting: list[Sequence[object]] = []
    with pq.ParquetWriter(stream, typed_columns(kinds, []).schema) as writer:

        def write(row: Sequence[object]) -> None:
            waiting.append(row)
            if len(waiting) == GROUP_ROWS:
                writer.write_table(typed_columns(kinds, waiting))
                waiting.clear()

        yield write
        writer.write_table(typed_columns(kinds, waiting))
