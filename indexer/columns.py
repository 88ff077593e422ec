"""Arrow tables on disk, and picking rows from their columns."""

from pathlib import Path

import numpy as np
import pyarrow as pa


def map_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def read_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(path.read_bytes()).read_all()


def write_table(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write(table)


def take(column: pa.ChunkedArray, rows: np.ndarray) -> pa.Array:
    """Return some rows of a column. Arrow's own `take` would first copy the whole of it."""
    rows = rows.astype(np.int64)
    starts = np.cumsum([0, *map(len, column.chunks)])
    chunks = starts.searchsorted(rows, "right") - 1
    places = rows - starts[chunks]
    order = np.argsort(chunks, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(chunks[order])) + 1)
    parts = [column.chunk(chunks[g[0]] if len(g) else 0).take(places[g]) for g in groups]
    return pa.concat_arrays(parts).take(np.argsort(order))


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return pa.table([take(column, rows) for column in table.columns], schema=table.schema)
