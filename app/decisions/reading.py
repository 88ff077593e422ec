"""Reads decisions from a decision file, or from a linked table that a person has corrected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pivotlink.decisions.corrections import Linking, corrections, linked_column, reviewed_rows
from pivotlink.decisions.files import BLANK, LINKED_ID, linked_ids, unescaped
from pivotlink.decisions.keeping import Made
from pivotlink.linker.decisions import CONTEXT, LANG, Decision
from pivotlink.linker.fields.pairing import TRIED_CELLS, pair_fields
from pivotlink.linker.fields.values import items_of
from pivotlink.textio.arguments import as_text, listed, texts
from pivotlink.textio.errors import InputError, file_name
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log
from pivotlink.textio.tables.frames import as_files, kind_of
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.reading import NoHeaderError, open_table

_HEADINGS = ("mention", "id", "pivotlink_id", "pivotlink_label", "pivotlink_confidence")
_NAMES = ("mention", "name")
# Beside `entity`, as `link` and `retrieve` write it, `id` is the input's own.
_IDS = ("entity", "gold", "id")


@dataclass(frozen=True)
class ReadOptions:
    """The options of `pivotlink decide` that say how a table is read."""

    column: str | None = None
    id_column: str | None = None
    context_columns: Sequence[str] = ()
    lang_column: str | None = None
    lang: str | None = None
    match: Mapping[str, str] | None = None
    no_match: bool = False
    all_rows: bool = False
    sheet: str | None = None
    encoding: str | None = None


class _Sheet:
    """A table's columns, by heading, with their cells trimmed."""

    def __init__(self, path: FilePath, options: ReadOptions) -> None:
        expected = [*filter(None, (options.column, options.id_column)), *_HEADINGS]
        try:
            table = open_table(path, expected, options.encoding, options.sheet)
        except NoHeaderError as error:
            found = f", not {error.columns}" if error.columns else ""
            cause = f"expected the columns mention and id, or a linked table's pivotlink_id{found}"
            raise InputError(path, cause) from None
        self.path, self.header = path, table.header
        rows = [
            (line, cells)
            for batch in table.batches
            for line, *raw in zip(batch.lines, *(c.to_pylist() for c in batch.columns), strict=True)
            if any(cells := [cell.strip() for cell in raw])
            and any(cell and cell != own for cell, own in zip(cells, self.header, strict=True))
        ]
        self.places = [f"{file_name(path)}, line {line}" for line, _ in rows]
        self._rows = [cells for _, cells in rows]

    def heading(self, *names: str) -> str | None:
        """Return the table's spelling of the first of these headings that it has."""
        alike = (
            own for name in names for own in self.header if column_key(own) == column_key(name)
        )
        return next((own for own in (*names[:1], *alike) if own in self.header), None)

    def cells(self, name: str) -> list[str]:
        if (heading := self.heading(name)) is None:
            raise NoHeaderError(self.path, [name], self.header)
        if self.header.count(heading) > 1:
            raise InputError(self.path, f"several columns are named {heading!r}")
        place = self.header.index(heading)
        return [row[place] for row in self._rows]

    def optional(self, name: str) -> list[str]:
        return self.cells(name) if self.heading(name) else []


def read_decisions(sources: Any, options: ReadOptions, linking: Linking) -> list[Made]:
    """Read files, frames and `Decision`s."""
    made = []
    for number, source in enumerate([sources] if kind_of(sources) else listed(sources), 1):
        if isinstance(source, Decision):
            fields = {name: "|".join(texts(value)) for name, value in source.fields.items()}
            own = Decision(as_text(source.mention), as_text(source.id).strip() or None, fields)
            made.append(Made(own, f"decision {number}"))
        else:
            with as_files([source]) as (path,):
                made += _read_table(path, options, linking)
    return made


def _read_table(path: FilePath, options: ReadOptions, linking: Linking) -> list[Made]:
    sheet = _Sheet(path, options)
    id_column = options.id_column or linked_ids(path, sheet.header) or sheet.heading(*_IDS) or "id"
    if prefix := LINKED_ID.fullmatch(column_key(id_column)):
        return _from_linked_table(sheet, prefix[1], options, linking)
    return _from_decision_file(sheet, id_column, options, linking.fields())


def _from_decision_file(
    sheet: _Sheet, id_column: str, options: ReadOptions, fields: Sequence[str]
) -> list[Made]:
    column = options.column or sheet.heading(*_NAMES) or _NAMES[0]
    mentions, ids = sheet.cells(column), sheet.cells(id_column)
    contexts = listed(options.context_columns) or [*filter(None, [sheet.heading(CONTEXT)])]
    lang_column = options.lang_column or sheet.heading(LANG)
    taken = [column, id_column, *contexts, *filter(None, [lang_column])]
    pairs = pair_fields(sheet.header, fields, options.match, not options.no_match, taken)
    used = set(map(column_key, [*taken, *pairs, "label", ""]))
    if unused := [own for own in sheet.header if column_key(own) not in used]:
        cause = f"the catalogue has no field for {', '.join(unused)[:200]}"
        log.warning("%s", InputError(sheet.path, f"{cause}, so the decisions hold for any value"))
    made = []
    rows = zip(mentions, ids, _conditions(sheet, pairs, contexts, lang_column), strict=True)
    for (mention, id_, own), place in zip(rows, sheet.places, strict=True):
        values = {
            name: "" if cell == BLANK else unescaped(cell) for name, cell in own.items() if cell
        }
        if mention or id_:
            made.append(Made(Decision(unescaped(mention), unescaped(id_) or None, values), place))
    return made


def _from_linked_table(
    sheet: _Sheet, prefix: str, options: ReadOptions, linking: Linking
) -> list[Made]:
    reviewed = reviewed_rows(sheet.cells(f"{prefix}id"), lambda end: sheet.optional(prefix + end))
    own = [name for name in sheet.header if name and not column_key(name).startswith("pivotlink")]
    if (column := options.column) is None:
        columns = {name: sheet.cells(name) for name in own if sheet.header.count(name) == 1}
        column = linked_column(columns, reviewed, linking) or sheet.heading(*_NAMES)
        if column is None:
            raise InputError(sheet.path, "say which column was linked, with --column")
        log.info("%s: taking %r for the column that was linked", file_name(sheet.path), column)
    taken = [column, *filter(None, [options.lang_column])]
    pairs = pair_fields(own, linking.fields(), options.match, not options.no_match, taken)
    for heading, field in list(pairs.items()):  # `link` leaves out what it cannot compare
        cells = list(filter(items_of, sheet.cells(heading)))[:TRIED_CELLS]
        if cells and not linking.field_kind(field, cells)[1]:
            del pairs[heading]
    contexts = [
        name for name in listed(options.context_columns) if sheet.heading(name) not in pairs
    ]
    conditions = _conditions(sheet, pairs, contexts, options.lang_column)
    for fields in conditions if options.lang_column else ():
        fields[LANG] = fields[LANG] or options.lang or ""
    rows = zip(sheet.cells(column), reviewed, conditions, sheet.places, strict=True)
    named = [
        (Made(Decision(name, answer.id or None, fields), place), answer)
        for name, answer, fields, place in rows
        if name or answer.id
    ]
    return [made for made, _ in named] if options.all_rows else corrections(named, linking)


def _conditions(
    sheet: _Sheet, pairs: Mapping[str, str], contexts: Sequence[str], lang_column: str | None
) -> list[dict[str, str]]:
    """Return what each row has besides its name, as `link` reads it."""
    columns = {field: sheet.cells(heading) for heading, field in pairs.items()}
    if contexts:
        parts = zip(*map(sheet.cells, contexts), strict=True)
        columns[CONTEXT] = [", ".join(filter(None, cells)) for cells in parts]
    if lang_column:
        columns[LANG] = sheet.cells(lang_column)
    return [
        {name: cells[row] for name, cells in columns.items()} for row in range(len(sheet.places))
    ]
