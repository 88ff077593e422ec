"""Writing a linked table as a workbook: the user's own with cells added, or a new one."""

import heapq
import io
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from openpyxl import Workbook
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.writers import LinkedRow, NewCell, new_cells, new_names
from pivotlink.batch.tables.xml_parts import Edit, Element, XmlPart, encoded, related_parts, tag
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import format_suffix, open_bytes
from pivotlink.textio.pipes import is_pipe
from pivotlink.textio.tables.headers import MAX_COLUMNS

MAX_ROWS = 1_048_576
MAX_CELL_CHARS = 32_767
MAX_SHEET_BYTES = 1_000_000_000

# What XML cannot hold is spelled _x001B_, so text that looks like that needs escaping too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_COLUMN_WIDTHS = (28, 28, 22, 16, 60, 20)
# Excel's numbers for "0.00" and for "Text", which keeps a cell text even after somebody edits it.
_NUMBER_FORMATS = {float: 2, str: 49}
# RuntimeError is zipfile's for a password or an unknown compression.
_DAMAGE = (BadZipFile, EOFError, ExpatError, LookupError, RuntimeError, TypeError, ValueError)
_ROWS = "sheetData/row"


class WorkbookWriter:
    """Making one finds out whether the table can be written, before any linking.

    `over` is the place of an earlier run's first column, if the new cells are to replace those.
    """

    def __init__(self, source: SourceTable, suffix: str = ".xlsx", over: int | None = None) -> None:
        self._over = over
        self._source, self._new_count = source, len(new_names(source))
        self._styles: dict[type, int] = {}
        self._header_style = 0
        self._rows_of_totals: set[int] = set()
        content = _starting_workbook(source, suffix)
        try:
            self._archive = ZipFile(content)
            self._open_parts()
        except (*_DAMAGE, zlib.error) as error:
            cause = f"the workbook cannot be copied ({error}); write .csv, or save it again"
            raise InputError(source.path, cause) from None
        if source.sheet is None:
            self._check_fits()

    def write(self, rows: Iterable[LinkedRow], path: Path) -> None:
        cells = self._new_rows(rows) if self._source.sheet is None else self._added_cells(rows)
        edited = {part.name: part for part in self._parts}
        with ZipFile(path, "w", ZIP_DEFLATED) as copy:
            for name in dict.fromkeys(self._archive.namelist()):
                with self._archive.open(name) as own, copy.open(name, "w") as written:
                    if part := edited.get(name):
                        edits = heapq.merge(
                            sorted(part.edits), cells if part is self._sheet else ()
                        )
                        for piece in part.spliced(edits):
                            written.write(piece)
                    else:
                        shutil.copyfileobj(own, written)

    def _open_parts(self) -> None:
        """Find the sheet, and make every edit but those of its cells."""
        archive = self._archive
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")
        (name,) = related_parts(archive, "", "officeDocument").values()
        book = XmlPart(archive, name)
        sheets = [sheet.attributes for sheet in book.find("sheets/sheet")]
        place = [own["name"] for own in sheets].index(self._source.sheet or sheets[0]["name"])
        (id_,) = (value for key, value in sheets[place].items() if key.endswith(":id"))
        name = related_parts(archive, book.name, "worksheet")[id_]
        self._sheet = XmlPart(archive, name, MAX_SHEET_BYTES)
        styles = [XmlPart(archive, n) for n in related_parts(archive, book.name, "styles").values()]
        tables = [XmlPart(archive, n) for n in related_parts(archive, name, "table").values()]
        self._parts = [book, self._sheet, *styles, *tables]

        layout = self._survey()
        self._set_widths(layout.get("cols"))
        if dimension := layout.get("dimension"):
            *_, right, bottom = range_boundaries(dimension.attributes["ref"])
            right = max(right or 0, self._last_column + self._new_count)
            ref = f"A1:{get_column_letter(right)}{max(bottom or 0, self._source.height)}"
            self._sheet.edits.append(self._sheet.with_attributes(dimension, ref=ref))
        if "autoFilter" in layout and self._widen(self._sheet, layout["autoFilter"]):
            self._widen_filter_name(book, place)
        for part in styles:
            self._add_styles(part)
        for part in tables:
            self._widen_table(part)

    def _survey(self) -> dict[str, Element]:
        """Find the last column in use. Formulas with no stored result and merged cells count."""
        source, layout = self._source, {}
        last, model = source.width, max(source.places.values()) + 1
        around = [f"worksheet/{name}" for name in ("dimension", "cols", "sheetData", "autoFilter")]
        for number, element in _numbered(self._sheet.find(_ROWS, "mergeCells/mergeCell", *around)):
            if element.name == "row":
                cells = _cells(element)
                last = max([last, *(column for column, cell in cells.items() if cell.children)])
                if number == source.header_line and model in cells:
                    self._header_style = int(cells[model].attributes.get("s", 0))
            elif element.name == "mergeCell":
                *_, right, bottom = range_boundaries(element.attributes["ref"])
                last = max(last, right) if bottom >= source.header_line else last
            else:
                layout[element.name] = element
        if last + self._new_count > MAX_COLUMNS:
            raise InputError(source.path, "a sheet has no room for more columns; write .csv")
        self._last_column = last if self._over is None else self._over
        self._data = layout["sheetData"]
        return layout

    def _set_widths(self, own: Element | None) -> None:
        """Widths are stored by ranges of columns, which must be in order and must not overlap."""
        prefix, first = self._data.prefix, self._last_column + 1
        ranges: dict[int, dict[str, object]] = {
            column: {"min": column, "max": column, "width": width, "customWidth": 1}
            for column, width in enumerate(_COLUMN_WIDTHS, first)
        }
        for column in own.children if own else ():
            left, right = int(column.attributes["min"]), int(column.attributes["max"])
            for low, high in (
                (left, min(right, first - 1)),
                (max(left, first + self._new_count), right),
            ):
                if low <= high:
                    ranges[low] = column.attributes | {"min": low, "max": high}
        columns = "".join(tag(f"{prefix}col", ranges[low]) for low in sorted(ranges))
        xml, start = tag(f"{prefix}cols", {}, columns), self._data.start
        self._sheet.edits.append(self._sheet.replaced(own, xml) if own else Edit(start, start, xml))

    def _add_styles(self, part: XmlPart) -> None:
        for own in part.find("styleSheet/cellXfs"):
            if own.children:
                self._styles = {
                    kind: n for n, kind in enumerate(_NUMBER_FORMATS, len(own.children))
                }
                plain = own.children[0].attributes | {"applyNumberFormat": 1}
                added = [plain | {"numFmtId": id_} for id_ in _NUMBER_FORMATS.values()]
                part.add_children(own, [tag(f"{own.prefix}xf", style) for style in added])

    def _widen(self, part: XmlPart, area: Element) -> bool:
        """Stretch a filter or an Excel table over the new columns, if it ends next to them."""
        left, top, right, bottom = range_boundaries(area.attributes.get("ref", "A:A"))
        if (top, right) != (self._source.header_line, self._last_column):
            return False
        ref = f"{get_column_letter(left)}{top}:{get_column_letter(right + self._new_count)}{bottom}"
        part.edits.append(part.with_attributes(area, ref=ref))
        return True

    def _widen_filter_name(self, book: XmlPart, sheet_place: int) -> None:
        """LibreOffice takes a filter's range from this hidden name."""
        wanted = {"name": "_xlnm._FilterDatabase", "localSheetId": str(sheet_place)}
        last_letters = re.compile(rb"(?<=:\$)[A-Z]+(?=\$\d+$)")
        for name in book.find("definedNames/definedName"):
            found = last_letters.search(book.content, name.start, name.closing)
            if found and wanted.items() <= name.attributes.items():
                letters = get_column_letter(self._last_column + self._new_count)
                book.edits.append(Edit(*found.span(), letters))

    def _widen_table(self, part: XmlPart) -> None:
        (table,) = part.find("/table")
        # The columns of a query's table are the query's to say.
        is_plain = table.attributes.get("tableType", "worksheet") == "worksheet"
        if not (is_plain and self._widen(part, table)):
            return
        if table.attributes.get("totalsRowCount", "0") != "0":
            self._rows_of_totals.add(range_boundaries(table.attributes["ref"])[3])
        for child in table.children:
            if child.name == "autoFilter":
                self._widen(part, child)
            elif child.name == "tableColumns":
                first_id = max(int(column.attributes["id"]) for column in child.children) + 1
                names = enumerate(new_names(self._source), first_id)
                added = [tag(f"{child.prefix}tableColumn", {"id": n, "name": s}) for n, s in names]
                part.add_children(child, added)

    def _added_cells(self, rows: Iterable[LinkedRow]) -> Iterator[Edit]:
        """Put each new cell in its place among the formatted, empty cells that may end its row."""
        sheet = self._sheet
        stored = _numbered(sheet.find(_ROWS))
        for linked in rows:
            number, values = linked.row.line, new_cells(self._source, linked)
            replaces = self._over is not None and values and any(linked.row.cells)
            if not (any(values) or replaces) or number in self._rows_of_totals:
                continue
            row = next((row for own, row in stored if own == number), None)
            if row is None:
                raise InputError(self._source.path, "a cell is stored outside its row", number)
            if "spans" in row.attributes:  # a hint at which columns it has
                yield sheet.with_attributes(row, spans=None)
            cells = _cells(row)
            first = self._last_column + 1
            emptied = dict.fromkeys(range(first, first + len(values)), "") if replaces else {}
            for column, xml in (emptied | dict(self._spelled(number, first, values))).items():
                if column in cells:
                    yield sheet.replaced(cells[column], xml)
                else:
                    place = next((cells[own].start for own in cells if own > column), row.closing)
                    yield Edit(place, place, xml)

    def _new_rows(self, rows: Iterable[LinkedRow]) -> Iterator[Edit]:
        source = self._source
        yield (opening := self._sheet.replaced(self._data, "<sheetData>"))
        # A `sep=` line is an instruction to Excel, not a row.
        kept = (linked for linked in rows if linked.row.line > 1 or not source.declares_delimiter)
        for number, linked in enumerate(kept, 1):
            cells = dict(self._spelled(number, 1, linked.row.cells))
            cells.update(self._spelled(number, self._last_column + 1, new_cells(source, linked)))
            xml = tag("row", {"r": number}, "".join(cells.values()))
            yield Edit(opening.stop, opening.stop, xml)
        yield Edit(opening.stop, opening.stop, "</sheetData>")

    def _spelled(
        self, row: int, first: int, values: Iterable[NewCell]
    ) -> Iterator[tuple[int, str]]:
        """Yield the column and the XML of each value that is not blank."""
        x = self._data.prefix
        header_style = self._header_style if row == self._source.header_line else 0
        for column, value in enumerate(values, first):
            style = header_style or self._styles.get(type(value), 0)
            opening = f'<{x}c r="{get_column_letter(column)}{row}" s="{style}"'
            if isinstance(value, float):
                yield column, f"{opening}><{x}v>{value}</{x}v></{x}c>"
            elif value:
                text = f'<{x}t xml:space="preserve">{escape(_escaped(value))}</{x}t>'
                yield column, f'{opening} t="inlineStr"><{x}is>{text}</{x}is></{x}c>'

    def _check_fits(self) -> None:
        source, size = self._source, 0
        if source.height > MAX_ROWS:
            raise InputError(source.path, f"a sheet holds only {MAX_ROWS:,} rows; write .csv")
        for row in source.rows():
            size += sum(len(encoded(xml)) for _, xml in self._spelled(row.line, 1, row.cells))
            if size > MAX_SHEET_BYTES:
                cause = f"the sheet would unpack to over {MAX_SHEET_BYTES:,} bytes; write .csv"
                raise InputError(source.path, cause)
            if any(len(_escaped(cell)) > MAX_CELL_CHARS for cell in row.cells):
                cause = f"a workbook's cell holds only {MAX_CELL_CHARS:,} characters; write .csv"
                raise InputError(source.path, cause, row.line)


def _starting_workbook(source: SourceTable, suffix: str) -> io.BytesIO:
    """Return the user's workbook, or for a text file a blank one."""
    own = ".xlsx" if source.sheet is None else format_suffix(source.path)
    if own not in (".xlsx", ".xlsm"):
        cause = f"a copy of an {own} workbook would lose its other sheets, formulas and formats"
        raise InputError(source.path, f"{cause}; save it as .xlsx first, or write .csv")
    if own != suffix:
        raise InputError(source.path, f"only a workbook with macros is .xlsm; write {own}")
    if source.sheet is None:
        Workbook().save(blank := io.BytesIO())
        return blank
    if is_pipe(source.path):
        raise InputError(source.path, "a workbook must be a file to be copied; or write .csv")
    with open_bytes(source.path) as stream:
        return io.BytesIO(stream.read())


def _numbered(elements: Iterable[Element]) -> Iterator[tuple[int, Element]]:
    """Pair each row with its number, which it may leave unsaid."""
    number = 0
    for element in elements:
        if element.name == "row":
            previous, number = number, int(element.attributes.get("r", number + 1))
            if number <= previous:
                raise ValueError(f"row {number} is out of order")
        yield number, element


def _cells(row: Element) -> dict[int, Element]:
    """Return a row's cells by their columns, which they may leave unsaid."""
    cells, column = {}, 0
    for cell in row.children:
        letters = cell.attributes.get("r", "").rstrip("0123456789")
        column = column_index_from_string(letters) if letters else column + 1
        cells[column] = cell
    return cells


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
