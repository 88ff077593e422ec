"""Writing a linked table as .xlsx: into a copy of the user's workbook, or into a new one."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.worksheet.table import TableColumn

from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.writers import FIELDS, LinkedRow, NewCell, new_cells, new_names
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import format_suffix, open_bytes
from pivotlink.textio.pipes import is_pipe
from pivotlink.textio.progress import log
from pivotlink.textio.tables.reading import MAX_COLUMNS

MAX_ROWS = 1_048_576
MAX_CELL_CHARS = 32_767

# openpyxl holds the whole workbook, at about 450 bytes for each cell.
MAX_CELLS = 10_000_000
MAX_RANGE_CELLS = 3_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
# Of XML. Only filled cells pack so well that real files have over one for each byte.
ELEMENTS, ELEMENTS_PER_BYTE, ELEMENTS_PER_CELL = 2_000_000, 2, 4

# What XML cannot hold is spelled _x001B_, so text that looks like that needs escaping too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_RANGE = re.compile(rb"""<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<>]*?\bref=["']([^"']+:[^"']+)""")
_CELL = re.compile(rb"<(?:\w+:)?c[\s/>]")
_CELL_END = re.compile(rb"</(?:\w+:)?c>")
_COLUMN_WIDTHS = (28, 28, 22, 16, 60)


class WorkbookWriter:
    """Making one finds out whether the table can be written, before any linking."""

    def __init__(self, source: SourceTable) -> None:
        self._source = source
        is_xlsx = format_suffix(source.path) in (".xlsx", ".xlsm")
        self._is_copy = is_xlsx and not is_pipe(source.path)
        if self._is_copy:
            self._workbook = _load(source)
            self._sheet = self._workbook[source.sheet]
            self._last_column = max(source.width, _last_used_column(self._sheet))
        else:
            _check_fits(source)
            self._workbook = Workbook()
            self._sheet, self._last_column = self._workbook.active, source.width
            if source.sheet is not None:
                log.warning("%s: only the text of sheet %r is copied", source.path, source.sheet)
        if self._last_column + len(FIELDS) > MAX_COLUMNS:
            raise InputError(source.path, "a sheet has no room for more columns; write .csv")

    def write(self, rows: Iterable[LinkedRow], path: Path) -> None:
        source = self._source
        # A `sep=` line is an instruction to Excel, not a row.
        kept = (linked for linked in rows if linked.row.line > 1 or not source.declares_delimiter)
        for number, linked in enumerate(kept, 1):
            if not self._is_copy:
                self._put(number, 1, linked.row.cells)
            self._put(number, self._last_column + 1, new_cells(source, linked))
            if linked.row.line == source.header_line:
                self._dress_header(number)
        self._workbook.save(path)

    def _put(self, row: int, first_column: int, values: Iterable[NewCell]) -> None:
        for column, value in enumerate(values, first_column):
            if isinstance(value, float):
                self._sheet.cell(row, column, value).number_format = "0.00"
            elif value:
                cell = self._sheet.cell(row, column, _escaped(value))
                # The text format keeps it text even after somebody edits the cell.
                cell.data_type, cell.number_format = "s", "@"

    def _dress_header(self, row: int) -> None:
        """Make the new columns look, sort and filter with the user's own."""
        sheet, last = self._sheet, self._last_column
        model = sheet.cell(row, max(self._source.places.values()) + 1)
        for column, width in enumerate(_COLUMN_WIDTHS, last + 1):
            for part in ("font", "fill", "border", "alignment"):
                setattr(sheet.cell(row, column), part, copy(getattr(model, part)))
            # Widths are stored by ranges of columns, which must not overlap.
            if all((own.max or 0) < column for own in sheet.column_dimensions.values()):
                sheet.column_dimensions[get_column_letter(column)].width = width
        self._widen(sheet.auto_filter, row)
        for table in sheet.tables.values():
            if self._widen(table, row):
                self._widen(table.autoFilter, row)
                first_id = max(column.id for column in table.tableColumns) + 1
                for id_, name in enumerate(new_names(self._source.header), first_id):
                    table.tableColumns.append(TableColumn(id=id_, name=name))

    def _widen(self, area: Any, header_row: int) -> bool:
        """Stretch a filter or an Excel table over the new columns, if it ends next to them."""
        if area is None or not area.ref:
            return False
        left, top, right, bottom = range_boundaries(area.ref)
        if (top, right) != (header_row, self._last_column):
            return False
        area.ref = (
            f"{get_column_letter(left)}{top}:{get_column_letter(right + len(FIELDS))}{bottom}"
        )
        return True


def _load(source: SourceTable) -> Any:
    with open_bytes(source.path) as stream:
        content = io.BytesIO(stream.read())
    with warnings.catch_warnings(record=True) as losses:
        warnings.simplefilter("always", UserWarning)
        try:
            _check_size(content, source.height * len(FIELDS))
            workbook = load_workbook(content, rich_text=True)
        except Exception as error:  # openpyxl has no error class for a faulty file
            cause = f"the workbook cannot be copied ({error}); write .csv, or save it again"
            raise InputError(source.path, cause) from None
    for loss in dict.fromkeys(str(loss.message) for loss in losses):
        log.warning("%s: %s", source.path, loss)
    cells = [cell for sheet in workbook for cell in _stored_cells(sheet)]
    if any(cell.data_type == "f" for cell in cells):
        log.info("Formulas are copied without their results, until a spreadsheet saves the copy")
    for cell in cells:
        if isinstance(cell.value, CellRichText):
            cell.value = _without_blank_runs(cell.value)
    return workbook


def _check_size(content: io.BytesIO, cells: int) -> None:
    """Weigh all that openpyxl would load, on every sheet, with the `cells` to be added."""
    in_ranges = elements = 0
    with zipfile.ZipFile(content) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
        for name in archive.namelist():
            part = archive.read(name)
            elements += part.count(b"<") - part.count(b"</")
            if not name.endswith("/calcChain.xml"):  # it lists the cells with formulas again
                own, filled = (sum(1 for _ in tag.finditer(part)) for tag in (_CELL, _CELL_END))
                cells += own
                elements -= ELEMENTS_PER_CELL * min(own, filled)
            if elements > ELEMENTS + ELEMENTS_PER_BYTE * len(content.getvalue()):
                raise ValueError("it has too many XML elements for its size")
            # openpyxl makes every cell of a merged or linked range, however empty.
            for found in _RANGE.finditer(part):
                left, top, right, bottom = range_boundaries(found[1].decode())
                in_ranges += (right - left + 1) * (bottom - top + 1)
    if in_ranges > MAX_RANGE_CELLS:
        raise ValueError(f"its merged and linked ranges cover over {MAX_RANGE_CELLS:,} cells")
    if cells > MAX_CELLS:
        raise ValueError(f"it would have over {MAX_CELLS:,} cells")


def _stored_cells(sheet: Any) -> Iterable[Any]:
    # The public iterators would create every cell up to the last formatted one.
    return sheet._cells.values()


def _without_blank_runs(text: Any) -> Any:
    """Join a lone space to its neighbour: openpyxl writes it so that readers drop it."""
    runs: list[Any] = []
    for run in text:
        if runs and not (str(run).strip() and str(runs[-1]).strip()):
            previous = runs.pop()
            model, joined = previous if str(previous).strip() else run, f"{previous}{run}"
            runs.append(TextBlock(model.font, joined) if isinstance(model, TextBlock) else joined)
        else:
            runs.append(run)
    return CellRichText(runs)


def _last_used_column(sheet: Any) -> int:
    """Count formulas with no stored result and merged cells too, which read as empty."""
    used = [cell.column for cell in _stored_cells(sheet) if cell.value is not None]
    return max(used + [merged.max_col for merged in sheet.merged_cells.ranges], default=0)


def _check_fits(source: SourceTable) -> None:
    if source.height > MAX_ROWS:
        raise InputError(source.path, f"a sheet holds only {MAX_ROWS:,} rows; write .csv")
    cells = 0
    for row in source.rows():
        if (cells := cells + sum(map(bool, row.cells)) + len(FIELDS)) > MAX_CELLS:
            cause = f"the workbook would have over {MAX_CELLS:,} cells; write .csv"
            raise InputError(source.path, cause)
        if any(len(_escaped(cell)) > MAX_CELL_CHARS for cell in row.cells):
            cause = f"a workbook's cell holds only {MAX_CELL_CHARS:,} characters; write .csv"
            raise InputError(source.path, cause, row.line)


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
