"""Tables as people save them: CSV, TSV, Parquet and workbooks, their headers found by name."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, islice, starmap
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.textio.errors import PARQUET, InputError
from pivotlink.textio.files import (
    BATCH_CHARS,
    FilePath,
    format_suffix,
    read_lines,
    take,
    without_fences,
)
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log
from pivotlink.textio.tables.delimited import Row, TabbedLines, csv_rows, has_needless_quotes
from pivotlink.textio.tables.headers import (
    COMMON_HEADINGS,
    MAX_COLUMNS,
    column_key,
    count_headings,
    filled,
    find_header,
    numbered_header,
)
from pivotlink.textio.tables.parquet import BATCH_CELLS, ParquetRows
from pivotlink.textio.tables.workbooks import Sheet, read_sheets

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", PARQUET, *WORKBOOK_SUFFIXES)
DELIMITERS = ",\t;|"
HEADER_SEARCH_ROWS = 50
LISTED_COLUMNS = 40

_SEP_LINE = re.compile(r'"?sep=([^"\r\n])', re.IGNORECASE)
# One line, or several if a quoted cell runs over them, as a wrapped heading does.
_RECORD = re.compile(
    r'(?!\Z)(?:(?<![^,\t;|\r\n])"(?:[^"\t]|"")*+"(?![^,\t;|\r\n])|[^"\r\n]++|")*+\r?\n?'
)


class RowBatch(NamedTuple):
    """Some rows as one Arrow array of strings for each column, with the rows' line numbers."""

    lines: Sequence[int]
    columns: list[pa.Array]


@dataclass(frozen=True)
class Table:
    """An open table. Its rows can be read once, through `batches` or `verbatim`.

    Empty rows are kept and short ones are filled up with empty cells. Cells are as typed,
    unless spaces around the header's names show that the file is padded.
    """

    header: list[str]
    header_line: int  # 0 if the file has no header, and `header` is made up
    delimiter: str | None  # None for a workbook or Parquet, whose `verbatim` can be read again
    batches: Iterator[RowBatch]
    verbatim: Iterable[Row]  # every row from the top, however many cells it has
    sheet: Sheet | None = None
    declares_delimiter: bool = False


class NoHeaderError(InputError):
    """No row near the top holds an expected column name. `columns` lists the likely header."""

    def __init__(self, path: FilePath, expected: Collection[str], header: Sequence[str]) -> None:
        names = [repr(printable(name.strip(), 60)) for name in header if name.strip()]
        self.columns = ", ".join(names[:LISTED_COLUMNS] + ["…"] * (len(names) > LISTED_COLUMNS))
        missing = " or ".join(map(repr, expected))
        cause = f"no column is named {missing}; the columns are {self.columns}"
        super().__init__(path, cause if names else "no row near the top looks like a header")


def open_table(
    path: FilePath, expected: Collection[str], encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Open a table whose header has at least one of the `expected` column names, if any are.

    Numbers from 1 in place of names say that the table has no header.
    """
    if format_suffix(path) in WORKBOOK_SUFFIXES:
        return _open_workbook(path, expected, sheet)
    if format_suffix(path) == PARQUET:
        return _open_parquet(path, expected)
    return split_table(path, read_lines(path, encoding), expected)


def split_table(path: FilePath, lines: Iterator[str], expected: Collection[str]) -> Table:
    """Open a table from the lines of a text file, with their endings."""
    lines = without_fences(lines)
    top = take(lines, HEADER_SEARCH_ROWS + 1)
    top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
    if not any(line.strip() for line in top):
        raise InputError(path, "the file is empty")

    delimiters = _possible_delimiters(path, top[0])
    records = _RECORD.findall("".join(top))
    mark = _likely_delimiter(records, delimiters, format_suffix(path) in TABLE_SUFFIXES)
    # With one column there is nothing to separate, and "Smith, Ann" is one name.
    guess = [[] if _SEP_LINE.match(record) else _split(record, mark or "\0") for record in records]
    delimiter, is_declared = mark or delimiters[0], len(delimiters) == 1
    is_list = not (expected or mark or format_suffix(path) in TABLE_SUFFIXES)
    if is_list and not any(count_headings(row, COMMON_HEADINGS) for row in guess[:2]):
        expected = ["1"]
    place: int | None
    if header := numbered_header(guess, expected):
        place, heading = is_declared - 1, ""
    else:
        splits = [_best_split(record, delimiters, expected) for record in records]
        splits = splits if expected else [(cells, delimiter) for cells in guess]
        if (place := find_header([cells for cells, _ in splits], expected)) is None:
            raise NoHeaderError(path, expected, guess[find_header(guess, ()) or 0])
        (header, delimiter), heading = splits[place], records[place]
    heights = (len(io.StringIO(record, newline="").readlines()) for record in records[: place + 1])
    *starts, first_line = accumulate(heights, initial=1)
    _check_width(path, header, header_line := max(starts, default=0))

    body = chain(top[first_line - 1 :], lines)
    padded = bool(re.search(f"{re.escape(delimiter)} | {re.escape(delimiter)}", heading))
    if delimiter == "\t":
        tabbed = TabbedLines(body, len(header), has_needless_quotes(heading))
        rows = tabbed.rows(first_line)
        batches = _tabbed_batches(path, tabbed, first_line, len(header))
    else:
        rows = csv_rows(path, body, first_line, delimiter if header[1:] else "\0", padded)
        batches = _batches(path, rows, len(header))
    names = [name.strip() for name in header]
    verbatim = chain(map(Row, starts, (_split(record, delimiter) for record in records)), rows)
    batches = map(_trimmed, batches) if padded else batches
    return Table(names, header_line, delimiter, batches, verbatim, None, is_declared)


def _possible_delimiters(path: FilePath, first_line: str) -> str:
    """Return the delimiters to try, the likeliest first."""
    if declared := _SEP_LINE.match(first_line):
        return declared[1]
    return DELIMITERS if format_suffix(path) == ".csv" else "\t" + DELIMITERS


def _split(record: str, delimiter: str) -> list[str]:
    text = io.StringIO(record.rstrip("\r\n"), newline="")
    return next(csv.reader(text, delimiter=delimiter, skipinitialspace=True), [])


def _best_split(record: str, delimiters: str, expected: Collection[str]) -> tuple[list[str], str]:
    splits = [(_split(record, mark), mark) for mark in delimiters]
    return max(splits, key=lambda split: count_headings(split[0], expected))


def _likely_delimiter(records: list[str], delimiters: str, may_be_padded: bool) -> str | None:
    """Return the delimiter that gives most rows one width, unless there is just one column."""
    records = [record for record in records if record.strip() and not _SEP_LINE.match(record)]
    text = "".join(records)
    shapes = Counter(
        (mark, len(cells))
        for mark in delimiters
        if (may_be_padded and mark in "".join(records[:1]))
        or text.count(mark) > text.count(f"{mark} ")
        for record in records
        if len(cells := _split(record, mark)) > 1
    )
    best = max(shapes, key=lambda shape: (shapes[shape], shape[1]), default=None)
    return best[0] if best and 2 * shapes[best] >= len(records) else None


def _check_width(path: FilePath, header: list[str], line: int) -> None:
    if len(header) > MAX_COLUMNS:
        raise InputError(path, f"more than {MAX_COLUMNS:,} columns", line)


def _tabbed_batches(
    path: FilePath, tabbed: TabbedLines, line: int, width: int
) -> Iterator[RowBatch]:
    while lines := tabbed.take(BATCH_CELLS // width):
        cells = pc.split_pattern(pc.ascii_rtrim(pa.array(lines, pa.string()), "\r\n"), "\t")
        regular = pc.all(pc.equal(pc.list_value_length(cells), width)).as_py()
        if regular and not pc.any(pc.starts_with(cells.values, '"')).as_py():
            # Nearly all of a large file goes this way, with no Python work for each cell.
            columns = [pc.list_element(cells, place) for place in range(width)]
            yield RowBatch(range(line, line + len(lines)), columns)
            line += len(lines)
        else:
            rows, line = tabbed.split(lines, line)
            yield from _batches(path, rows, width)


def _batches(path: FilePath, rows: Iterable[Row], width: int) -> Iterator[RowBatch]:
    lines: list[int] = []
    flat: list[str] = []
    size = 0
    for row in rows:
        lines.append(row.line)
        flat += row.cells if len(row.cells) == width else _fit(path, row, width)
        size += len("".join(row.cells))
        if len(flat) >= BATCH_CELLS or size > BATCH_CHARS:
            yield _batch(lines, flat, width)
            lines, flat, size = [], [], 0
    if lines:
        yield _batch(lines, flat, width)


def _batch(lines: list[int], flat: list[str], width: int) -> RowBatch:
    return RowBatch(lines, [pa.array(flat[place::width], pa.string()) for place in range(width)])


def _fit(path: FilePath, row: Row, width: int) -> list[str]:
    if any(cell.strip() for cell in row.cells[width:]):
        cause = (
            f"{len(row.cells)} cells under a header of {width}; "
            "put quotes around a cell that contains the separator"
        )
        raise InputError(path, cause, row.line)
    return row.cells[:width] + [""] * (width - len(row.cells))


def _trimmed(batch: RowBatch) -> RowBatch:
    return RowBatch(batch.lines, [pc.utf8_trim_whitespace(column) for column in batch.columns])


def _open_parquet(path: FilePath, expected: Collection[str]) -> Table:
    rows = ParquetRows(path)
    _check_width(path, rows.header, 0)
    if expected and not count_headings(rows.header, expected):
        raise NoHeaderError(path, expected, rows.header)
    return Table(rows.header, 1, None, starmap(RowBatch, rows.texts()), rows)


def _open_workbook(path: FilePath, expected: Collection[str], sheet: str | None) -> Table:
    found, fullest = [], list[str]()
    for each in read_sheets(path, partial(_chosen_sheets, path, sheet)):
        top = [row.cells for row in islice(each, HEADER_SEARCH_ROWS)]
        fullest = max([fullest, *top], key=filled)
        if numbered := numbered_header(top, expected):
            found.append((0, each, numbered, 0))
        elif (place := find_header(top, expected)) is not None:
            fit = count_headings(top[place], expected) if expected else filled(top[place])
            found.append((fit, each, top[place], place + 1))
    if not fullest:
        raise InputError(path, "the workbook is empty" if sheet is None else "the sheet is empty")
    if not found:
        raise NoHeaderError(path, expected, fullest)
    _, best, header, line = max(found, key=lambda candidate: candidate[0])
    if expected and (
        others := ", ".join(repr(one.name) for _, one, *_ in found if one is not best)
    ):
        log.warning("%s: reading sheet %r, not %s; choose with --sheet", path, best.name, others)
    _check_width(path, header, line)
    batches = _batches(path, islice(best, line, None), len(header))
    return Table([cell.strip() for cell in header], line, None, batches, best, best)


def _chosen_sheets(path: FilePath, sheet: str | None, names: list[str]) -> list[str]:
    chosen = [name for name in names if sheet is None or column_key(name) == column_key(sheet)]
    if sheet is not None and not chosen:
        raise InputError(path, f"no sheet is named {sheet!r}; it has {', '.join(names)}")
    return chosen
