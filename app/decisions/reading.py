"""Reads decisions from a decision file, or from a linked table that a person has corrected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pivotlink.batch.answering import Answering
from pivotlink.batch.tables.linking import TableRun
from pivotlink.batch.tables.source import SourceTable
from pivotlink.decisions.conditions import conditions
from pivotlink.decisions.corrections import corrections, linked_column, reviewed_rows
from pivotlink.decisions.files import BLANK, LINKED_ID, linked_ids, unescaped
from pivotlink.decisions.keeping import Made
from pivotlink.linker.decisions import CONTEXT, LANG, Decision
from pivotlink.linker.fields.pairing import pair_fields
from pivotlink.textio.arguments import as_text, listed, texts
from pivotlink.textio.errors import InputError, file_name
from pivotlink.textio.files import FilePath, format_suffix
from pivotlink.textio.pipes import copy_pipe, is_pipe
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
    no_infer: bool = False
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
        self.lines = [line for line, _ in rows]
        self.places = [f"{file_name(path)}, line {line}" for line in self.lines]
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


def read_decisions(sources: Any, options: ReadOptions, linking: Answering) -> list[Made]:
    """Read files, frames and `Decision`s."""
    made = []
    for number, source in enumerate([sources] if kind_of(sources) else listed(sources), 1):
        if isinstance(source, Decision):
            fields = {name: "|".join(texts(value)) for name, value in source.fields.items()}
            own = Decision(as_text(source.mention), as_text(source.id).strip() or None, fields)
            made.append(Made(own, f"decision {number}"))
        else:
            with as_files([source]) as (path,), TemporaryDirectory(prefix="pivotlink-") as folder:
                copy = Path(folder, f"table{format_suffix(path)}")  # a linked table is read twice
                made += _read_table(
                    copy_pipe(path, copy) if is_pipe(path) else path, options, linking
                )
    return made


def _read_table(path: FilePath, options: ReadOptions, linking: Answering) -> list[Made]:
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
    rows = zip(mentions, ids, _other_cells(sheet, pairs, contexts, lang_column), strict=True)
    for (mention, id_, own), place in zip(rows, sheet.places, strict=True):
        values = {
            name: "" if cell == BLANK else unescaped(cell) for name, cell in own.items() if cell
        }
        if mention or id_:
            made.append(Made(Decision(unescaped(mention), unescaped(id_) or None, values), place))
    return made


def _from_linked_table(
    sheet: _Sheet, prefix: str, options: ReadOptions, linking: Answering
) -> list[Made]:
    reviewed = reviewed_rows(sheet.cells(f"{prefix}id"), lambda end: sheet.optional(prefix + end))
    own = [name for name in sheet.header if name and not column_key(name).startswith("pivotlink")]
    if (column := options.column) is None:
        columns = {name: sheet.cells(name) for name in own if sheet.header.count(name) == 1}
        column = linked_column(columns, reviewed, linking) or sheet.heading(*_NAMES)
        if column is None:
            raise InputError(sheet.path, "say which column was linked, with --column")
        log.info("%s: taking %r for the column that was linked", file_name(sheet.path), column)
    contexts = listed(options.context_columns)
    queries = TableRun(
        SourceTable(sheet.path, [column], options.encoding, options.sheet),
        column=column,
        context_columns=contexts,
        lang_column=options.lang_column,
        lang=options.lang,
        match=options.match,
        no_match=options.no_match,
        no_infer=options.no_infer,
    ).queries
    queries.pair_with(linking)
    asked = {row.line: query for row, query in queries if query}
    fields = conditions(queries, set(asked.values()), contexts, bool(options.lang_column))
    rows = []
    for line, place, was in zip(sheet.lines, sheet.places, reviewed, strict=True):
        if query := asked.get(line):
            rows.append(
                (Made(Decision(query.name, was.id or None, fields[query]), place), was, query)
            )
        elif was.id:
            raise InputError(
                sheet.path, f"the id {was.id[:80]!r} has no name that can be linked", line
            )
    if options.all_rows:
        return [made for made, _, _ in rows]
    return corrections(rows, linking, queries.column_kind(linking))


def _other_cells(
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
