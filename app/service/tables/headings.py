"""Finding a table's header before anybody has named one of its columns."""

import csv
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from statistics import median_low

from pivotlink.textio.files import read_lines
from pivotlink.textio.tables.reading import (
    DELIMITERS,
    HEADER_SEARCH_ROWS,
    WORKBOOK_SUFFIXES,
    NoHeaderError,
    open_table,
)


def likely_headings(path: Path, encoding: str | None, sheet: str | None) -> list[str]:
    """Return the cells of the first row that is as full as most: titles above it are not."""
    if path.suffix in WORKBOOK_SUFFIXES:
        rows = _filled(_top_of_workbook(path, sheet))
    else:
        rows = _top_of_text(path, encoding)
    if not rows:
        return []
    # pandas and R leave the heading of their row numbers blank.
    sizes = [sum(bool(cell.strip()) for cell in row[1:]) + 1 for row in rows]
    usual = max(median_low(sizes), min(2, max(sizes)))
    header = next(row for row, size in zip(rows, sizes, strict=True) if size >= usual)
    return [cell for cell in header if cell.strip()]


def _top_of_workbook(path: Path, sheet: str | None) -> list[list[str]]:
    try:
        table = open_table(path, (), None, sheet)
    except NoHeaderError as error:
        table = open_table(path, error.fullest_row, None, sheet)
    return [row.cells for row in islice(table.verbatim, HEADER_SEARCH_ROWS)]


def _top_of_text(path: Path, encoding: str | None) -> list[list[str]]:
    lines = list(islice(read_lines(path, encoding), HEADER_SEARCH_ROWS))
    if lines and lines[0].lstrip('"').lower().startswith("sep="):
        del lines[0]
    opening = next((line for line in lines if line.strip()), "")
    text = "".join(lines)
    # Under a lone heading, the commas of "Smith, Ann" separate nothing.
    marks = [m for m in DELIMITERS if m in opening or text.count(m) > text.count(f"{m} ")]
    splits = [_filled(csv.reader(lines, delimiter=m, skipinitialspace=True)) for m in marks]
    best = max(splits, key=_regularity, default=[])
    if marks and 2 * _regularity(best)[0] >= len(best):
        return best
    return _filled(csv.reader(lines, delimiter="\0"))


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """Return how many rows have the commonest width of two or more, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _filled(rows: Iterable[list[str]]) -> list[list[str]]:
    return [row for row in rows if any(map(str.strip, row))]
