"""Tables as people save them: CSV, TSV and workbooks, with the header found by its names."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, count, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import (
    BATCH_CHARS,
    NOT_TEXT,
    FilePath,
    format_suffix,
    read_lines,
    take,
    without_fences,
)
from pivotlink.textio.progress import log
from pivotlink.textio.tables.delimited import Row, TabbedLines, csv_rows
from pivotlink.textio.tables.workbooks import read_sheets

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
DELIMITERS = ",\t;|"
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 16_384  # as many as Excel has
BATCH_CELLS = 200_000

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
    preamble: list[str]  # what stands above the header; a workbook's cells are joined by tabs
    delimiter: str | None  # None for a workbook
    batches: Iterator[RowBatch]
    verbatim: Iterator[Row]  # every row from the top, however many cells it has
    sheet: str | None = None


class NoHeaderError(InputError):
    """No row near the top holds an expected column name. The fullest is the likely header."""

    def __init__(
        self, path: FilePath, expected: Collection[str], first_row: str, rows: Iterable[list[str]]
    ) -> None:
        self.first_row = first_row.strip()[:120]
        filled = ([cell for cell in row[:MAX_COLUMNS] if cell.strip()] for row in rows)
        self.fullest_row: list[str] = max(filled, key=len)
        names = " or ".join(map(repr, expected))
        super().__init__(path, f"no column is named {names}; the first row is {self.first_row!r}")


def column_key(name: str) -> str:
    """Return what column names are compared by: `Alt_Label` and `alt label` are the same."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", name).casefold())


def open_table(
    path: FilePath, expected: Collection[str], encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Open a table whose header has at least one of the `expected` column names."""
    if format_suffix(path) in WORKBOOK_SUFFIXES:
        return _open_workbook(path, expected, sheet)
    return split_table(path, read_lines(path, encoding), expected)


def split_table(path: FilePath, lines: Iterator[str], expected: Collection[str]) -> Table:
    """Open a table from the lines of a text file, with their endings."""
    lines = without_fences(lines)
    top = take(lines, HEADER_SEARCH_ROWS + 1)
    top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
    if not any(line.strip() for line in top):
        raise InputError(path, "the file is empty")
    if "\0" in top[0]:
        raise InputError(path, NOT_TEXT)

    keys = set(map(column_key, expected))
    delimiters = _possible_delimiters(path, top[0])
    records = _RECORD.findall("".join(top))
    splits = [_best_split(record, delimiters, keys) for record in records]
    place = _header_place([cells for cells, _ in splits], keys)
    if place is None:
        guesses = (_split(record, mark) for record in records for mark in delimiters)
        raise NoHeaderError(path, expected, next(line for line in top if line.strip()), guesses)
    header, delimiter = splits[place]
    heading = records[place]
    heights = (len(io.StringIO(record, newline="").readlines()) for record in records[: place + 1])
    *starts, first_line = accumulate(heights, initial=1)
    _check_width(path, header, starts[-1])

    body = chain(top[first_line - 1 :], lines)
    padded = bool(re.search(f"{re.escape(delimiter)} | {re.escape(delimiter)}", heading))
    if delimiter == "\t":
        always_quoted = any(f'"{name}"' in heading for name in header if column_key(name) in keys)
        tabbed = TabbedLines(body, len(header), always_quoted)
        rows = tabbed.rows(first_line)
        batches = _tabbed_batches(path, tabbed, first_line, len(header))
    else:
        # With one column there is nothing to separate, and "Smith, Ann" is one name.
        rows = csv_rows(path, body, first_line, delimiter if header[1:] else "\0", padded)
        batches = _batches(path, rows, len(header))
    preamble = [line.rstrip("\r\n") for line in top[: starts[-1] - 1]]
    names = [name.strip() for name in header]
    verbatim = chain(map(Row, starts, (_split(record, delimiter) for record in records)), rows)
    return Table(
        names, preamble, delimiter, map(_trimmed, batches) if padded else batches, verbatim
    )


def _possible_delimiters(path: FilePath, first_line: str) -> str:
    """Return the delimiters to try, the likeliest first."""
    if declared := re.match(r'"?sep=([^"\r\n])', first_line, re.IGNORECASE):
        return declared[1]
    return DELIMITERS if format_suffix(path) == ".csv" else "\t" + DELIMITERS


def _split(record: str, delimiter: str) -> list[str]:
    text = io.StringIO(record.rstrip("\r\n"), newline="")
    return next(csv.reader(text, delimiter=delimiter, skipinitialspace=True), [])


def _best_split(record: str, delimiters: str, keys: set[str]) -> tuple[list[str], str]:
    splits = [(_split(record, mark), mark) for mark in delimiters]
    return max(splits, key=lambda split: _matches(split[0], keys))


def _matches(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(column_key, cells[:MAX_COLUMNS])))


def _header_place(rows: list[list[str]], keys: set[str]) -> int | None:
    """Find the first row with an expected name, unless it is a note above a fuller header."""
    best, best_matches, best_filled = None, 0, 0
    for place, cells in enumerate(rows):
        matches, filled = _matches(cells, keys), sum(bool(cell.strip()) for cell in cells)
        if matches > best_matches and filled > best_filled:
            best, best_matches, best_filled = place, matches, filled
    return best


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


def _open_workbook(path: FilePath, expected: Collection[str], sheet: str | None) -> Table:
    keys = set(map(column_key, expected))
    first_row = ""
    found, seen = [], []
    for each in read_sheets(path, partial(_chosen_sheets, path, sheet)):
        top = list(islice(each.rows(), HEADER_SEARCH_ROWS))
        seen += top
        first_row = first_row or next((", ".join(cells) for cells in top if any(cells)), "")
        if (place := _header_place(top, keys)) is not None:
            found.append((_matches(top[place], keys), each.name, each.rows(), top[: place + 1]))
    if not first_row:
        raise InputError(path, "the workbook is empty" if sheet is None else "the sheet is empty")
    if not found:
        raise NoHeaderError(path, expected, first_row, seen)
    _, name, rows, (*above, header) = max(found, key=lambda candidate: candidate[0])
    if others := [repr(other) for _, other, _, _ in found if other != name]:
        log.warning(
            "%s: reading sheet %r, not %s; choose with --sheet", path, name, ", ".join(others)
        )
    _check_width(path, header, len(above) + 1)
    body = map(Row, count(len(above) + 2), islice(rows, len(above) + 1, None))
    preamble = ["\t".join(cells).rstrip("\t") for cells in above]
    names = [cell.strip() for cell in header]
    verbatim = chain((Row(line, cells) for line, cells in enumerate([*above, header], 1)), body)
    return Table(names, preamble, None, _batches(path, body, len(header)), verbatim, name)


def _chosen_sheets(path: FilePath, sheet: str | None, names: list[str]) -> list[str]:
    chosen = [name for name in names if sheet is None or column_key(name) == column_key(sheet)]
    if sheet is not None and not chosen:
        raise InputError(path, f"no sheet is named {sheet!r}; it has {', '.join(names)}")
    return chosen
