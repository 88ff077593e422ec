"""Arrow tables on disk, and picking rows from their columns."""

import mmap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

_FEW_ROWS = 16  # quicker to read one by one


def map_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


class ColdTable:
    """A mapped table whose pages are let go once they are read.

    A few scattered rows for each answer would otherwise soon hold all of it in memory.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.table = pa.ipc.open_file(pa.py_buffer(self._mapped)).read_all()
        self._let_go()

    def values(self, column: str, rows: np.ndarray) -> list[Any]:
        cells = self.table[column]
        if len(rows) > _FEW_ROWS:
            return take(cells, rows, self._let_go).to_pylist()
        values = [cells[row].as_py() for row in rows.tolist()]
        self._let_go()
        return values

    def _let_go(self) -> None:
        if hasattr(mmap, "MADV_DONTNEED"):
            self._mapped.madvise(mmap.MADV_DONTNEED)


def read_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(path.read_bytes()).read_all()


def write_table(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write(table)


def take(
    column: pa.ChunkedArray, rows: np.ndarray, after_chunk: Callable[[], None] = lambda: None
) -> pa.Array:
    """Return some rows of a column. Arrow's own `take` would first copy the whole of it."""
    order = np.argsort(rows, kind="stable")
    ascending, parts, start, done = rows[order].astype(np.int64), [], 0, 0
    for chunk in column.chunks:
        if (end := int(ascending.searchsorted(start + len(chunk)))) > done:
            parts.append(chunk.take(ascending[done:end] - start))
            after_chunk()
        start, done = start + len(chunk), end
    if not parts:
        return pa.array([], column.type)
    return pa.concat_arrays(parts).take(np.argsort(order))


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return pa.table([take(column, rows) for column in table.columns], schema=table.schema)
