"""Tables that give each row's right id, such as a linked sheet that a person has corrected."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pivotlink.batch.answering import Answering
from pivotlink.batch.tables.frames import by_headings
from pivotlink.batch.tables.linking import TableRun
from pivotlink.batch.tables.source import SourceRow, SourceTable
from pivotlink.decisions.files import linked_ids, unescaped
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.kinds import JSON_SUFFIXES
from pivotlink.textio.tables.reading import TABLE_SUFFIXES

MENTION = "mention"


class LabelledTable(SourceTable):
    """Its rows come without their answers, which could otherwise serve as fields or context."""

    def __init__(
        self,
        path: FilePath,
        encoding: str | None,
        *,
        column: str | None = None,
        id_column: str | None = None,
        sheet: str | None = None,
        **linking: Any,
    ) -> None:
        try:
            super().__init__(path, [column or MENTION], encoding, sheet)
        except InputError as error:
            if column or not error.cause.startswith("no column"):
                raise
            cause = error.cause.partition(". If")[0]
            raise InputError(path, f"{cause}. Say which has the names, with --column") from None
        column, keys = column or MENTION, list(map(column_key, self.header))
        self.linking: dict[str, Any] = linking | {"column": column}
        if column_key(column) == MENTION:  # it may have a labelled line's other keys too
            self.linking.setdefault("lang_column", "lang" if "lang" in keys else None)
            self.linking.setdefault("context_columns", ["context"] * ("context" in keys))
        id_column = id_column or self._usual_ids(keys, column)
        self.choose([column, id_column])
        self._ids = self.places[id_column]
        if self._ids == self.places[column]:
            raise InputError(path, "the names and the right ids must be in different columns")
        self._hidden = {n for n, key in enumerate(keys) if key.startswith("pivotlink")} | {
            self._ids
        }

    def run(self, **options: Any) -> TableRun:
        return TableRun(self, **self.linking, **options)

    def rows(self) -> Iterator[SourceRow]:
        for row in super().rows():
            if row.line > self.header_line and [*map(str.strip, row.cells)] != self.header:
                cells = ["" if n in self._hidden else cell for n, cell in enumerate(row.cells)]
                row = row._replace(cells=cells)
            yield row

    def golds(self, linker: Answering) -> dict[int, str | None]:
        """Return each line's id as the index spells it: "" for a blank, None if it has no such."""
        heading = self.header[self._ids]
        rows = (row for row in super().rows() if row.line > self.header_line)
        cells = {row.line: row.cell(self._ids) for row in rows if row.cell(self._ids) != heading}
        found = linker.entities(map(unescaped, cells.values()))
        golds = {
            line: entity.id if entity else None if cell else ""
            for (line, cell), entity in zip(cells.items(), found, strict=True)
        }
        if not any(golds.values()):
            cause = f"the column {heading!r} has no id of this index; check --index and --id-column"
            raise InputError(self.path, cause)
        if absent := [line for line, gold in golds.items() if gold is None]:
            cause = f"the id {printable(cells[absent[0]], 60)!r} is not in this index"
            cause += f" ({len(absent):,} such row(s))"
            log.warning("%s", InputError(self.path, cause, absent[0]))
        return golds

    def _usual_ids(self, keys: list[str], column: str) -> str:
        if "gold" in keys:
            return "gold"
        linked = linked_ids(self.path, self.header)
        if not linked and not ("id" in keys and column_key(column) == MENTION):
            cause = "it has no column gold or pivotlink_id; say which has the ids, with --id-column"
            raise InputError(self.path, cause)
        return linked or "id"


def split_tables(
    paths: Sequence[FilePath], encoding: str | None, options: Mapping[str, Any]
) -> tuple[list[LabelledTable], list[FilePath]]:
    """Open the tables among these files, and return them and the others."""
    given = {name: value for name, value in by_headings(options).items() if value}
    suffixes = list(map(format_suffix, paths))
    are_tables = [
        own in TABLE_SUFFIXES or ("column" in given and own not in JSON_SUFFIXES)
        for own in suffixes
    ]
    if given and not any(are_tables):
        raise PivotlinkError(f"{', '.join(given)} can be given only for a table")
    kinds = list(zip(paths, are_tables, strict=True))
    tables = [LabelledTable(path, encoding, **given) for path, is_table in kinds if is_table]
    return tables, [path for path, is_table in kinds if not is_table]
