"""A linked table with typed columns, as Parquet and data frames have them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.writers import (
    FIELDS,
    LinkedRow,
    distinct_headings,
    new_cells,
    new_names,
)
from pivotlink.textio.tables.parquet import ParquetRows, typed_columns, writing_rows


def new_columns(source: SourceTable, rows: Iterable[LinkedRow]) -> pa.Table:
    """Return the columns that go beside these rows, with a null wherever a cell is blank."""
    cells = [new_cells(source, linked, exact=True) for linked in _body(source, rows)]
    return typed_columns(_kinds(source), cells)


def write_parquet(source: SourceTable, rows: Iterable[LinkedRow], path: Path) -> None:
    """The user's columns keep their types if they came from Parquet, and are text otherwise."""
    body = _body(source, rows)
    if isinstance(source.stored, ParquetRows):
        own = source.stored.schema
        schema = pa.schema([*own, *new_columns(source, []).schema], own.metadata)
        with pq.ParquetWriter(path, schema) as writer:
            for batch in source.stored.typed():
                added = new_columns(source, islice(body, len(batch)))
                writer.write_table(pa.table(batch.columns + added.columns, schema=schema))
        next(body, None)  # lets the linking come to its end
        return
    kinds = dict.fromkeys(distinct_headings(source), str) | _kinds(source)
    with path.open("wb") as stream, writing_rows(stream, kinds) as write:
        for linked in body:
            cells = linked.row.cells + [""] * (source.width - len(linked.row.cells))
            write([cell or None for cell in cells] + new_cells(source, linked, exact=True))


def _body(source: SourceTable, rows: Iterable[LinkedRow]) -> Iterator[LinkedRow]:
    return (linked for linked in rows if linked.row.line > source.header_line)


def _kinds(source: SourceTable) -> dict[str, type]:
    names = new_names(source)
    return dict.fromkeys(names, str) | {names[FIELDS.index("confidence")]: float}
