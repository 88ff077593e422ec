"""Links a column of a data frame as it would a file's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pivotlink.batch.answering import Answering
from pivotlink.batch.tables.linking import TableRun
from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.typed import new_columns
from pivotlink.linker.fields.pairing import as_pairs
from pivotlink.textio.arguments import listed
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tables.frames import Frame, as_files, heading_of, kind_of, with_columns


def link_frame(
    linker: Answering, frame: Frame, column: object, options: Mapping[str, Any]
) -> Frame:
    named = by_headings({"column": column, **options})
    with opened_frame(frame, named["column"]) as source:
        run = TableRun(source, **named)
        added = new_columns(source, run.rows(lambda: linker))
    run.sum_up()
    return with_columns(frame, added)


@contextmanager
def opened_frame(frame: object, column: str) -> Iterator[SourceTable]:
    if not kind_of(frame):
        raise PivotlinkError(f"expected a frame of pandas, Polars or Arrow, not {type(frame)}")
    with as_files(frame) as (path,):
        yield SourceTable(path, [column], None, None)


def by_headings(options: Mapping[str, Any]) -> dict[str, Any]:
    """In Python a column may go by a number or a tuple, and one name may stand for a list."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"column", "lang_column", "id_column"}:
        given[name] = heading_of(given[name])
    for name in given.keys() & {"context_columns", "add"}:
        given[name] = list(map(heading_of, listed(given[name])))
    if "match" in given:
        given["match"] = {
            heading_of(theirs): field for theirs, field in as_pairs(given["match"]).items()
        }
    return given
