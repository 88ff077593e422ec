"""A table that was linked before: its decisions are read, and new answers replace the old."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pivotlink.api import Linker
from pivotlink.batch.tables.source import SourceRow, SourceTable
from pivotlink.batch.tables.writers import FIELDS
from pivotlink.decisions.corrections import Reviewed, linked_column, reviewed_rows, shows_a_person
from pivotlink.decisions.files import unescaped
from pivotlink.results import Entity
from pivotlink.textio.errors import InputError
from pivotlink.textio.progress import log

_ID_HEADING = re.compile(r"(pivotlink_(?:(\d+)_)?)id")
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 200, 12


class Earlier(NamedTuple):
    """What a row's cells say, and whether a person chose it."""

    id: str | None
    label: str | None
    decided: bool


class EarlierColumns:
    """The columns that the last linking added. `places` is empty if there was none."""

    def __init__(self, source: SourceTable) -> None:
        self._source = source
        runs = filter(None, map(_ID_HEADING.fullmatch, source.header))
        last = max(runs, key=lambda run: int(run[2] or 1), default=None)
        self._prefix = prefix = last[1] if last else None
        self.places = {
            field: source.header.index(prefix + field)
            for field in FIELDS
            if prefix and prefix + field in source.header
        }

    def linked_heading(self, linker: Linker) -> str | None:
        """Return the heading of the column that these are the answers to, if that shows."""
        header, rows = self._source.header, list(islice(self._body(), _SAMPLE_ROWS))
        own = [name for name in header if name and not name.startswith("pivotlink_")]
        columns = {
            name: [row.cell(header.index(name)) for row in rows] for name in own[:_SAMPLE_COLUMNS]
        }
        return linked_column(columns, self._reviewed(rows), linker)

    def answers(self, linker: Linker) -> dict[int, Earlier]:
        """Return each line's answer, unless its cells are all blank."""
        body = list(self._body())
        rows = {
            row.line: was for row, was in zip(body, self._reviewed(body), strict=True) if any(was)
        }
        ids = list({was.id for was in rows.values()} - {""})
        entities = dict(zip(ids, linker.entities(ids), strict=True))
        if unknown := [line for line, was in rows.items() if was.id and not entities[was.id]]:
            cause = f"the catalogue lacks this row's id ({len(unknown):,} such row(s))"
            log.warning("%s", InputError(self._source.path, cause, unknown[0]))
        return {line: _earlier(was, entities.get(was.id)) for line, was in rows.items()}

    def first_if_in_order(self) -> int | None:
        """Return their first place, if new answers fit there and cover nothing else."""
        first, count = self.places["id"], len(self.places)
        is_run = self.places == dict(zip(FIELDS[:count], range(first, first + count), strict=True))
        has_room = count == len(FIELDS) or first + count == self._source.width
        return first if is_run and has_room else None

    def warn_of_copies(self) -> None:
        """Cells that `--add` copied from an entity would go stale unseen."""
        source = self._source
        for place, name in enumerate(source.header):
            if self._prefix and name.startswith(self._prefix) and place not in self.places.values():
                cause = f"the column {name!r} stays as it is, and does not follow the review"
                log.warning("%s", InputError(source.path, cause))

    def without(self) -> SourceTable:
        """Return the table as if it lacked them."""
        return _Narrowed(self._source, set(self.places.values()))

    def _body(self) -> Iterator[SourceRow]:
        return (row for row in self._source.rows() if row.line > self._source.header_line)

    def _reviewed(self, rows: list[SourceRow]) -> list[Reviewed]:
        def cells(end: str) -> list[str]:
            return [row.cell(self.places[end]) for row in rows if end in self.places]

        return reviewed_rows(cells("id"), cells)


def _earlier(was: Reviewed, entity: Entity | None) -> Earlier:
    if entity:
        return Earlier(entity.id, entity.label, shows_a_person(was, entity))
    if was.id:  # it may be another catalogue's, which is no sign of a person
        return Earlier(was.id, unescaped(was.label or was.id), was.is_marked)
    return Earlier(None, None, shows_a_person(was, None))


class _Narrowed(SourceTable):
    def __init__(self, whole: SourceTable, dropped: set[int]) -> None:
        vars(self).update(vars(whole))
        self._whole, self._dropped = whole, dropped
        self.header, self.width = self._kept(whole.header), whole.width - len(dropped)

    def rows(self) -> Iterator[SourceRow]:
        for row in self._whole.rows():
            if row.line < self.header_line or not row.cells:
                yield row
                continue
            cells, text = self._kept(row.cells), io.StringIO(newline="")
            if self.delimiter:
                csv.writer(text, delimiter=self.delimiter).writerow(cells)
            yield SourceRow(row.line, cells, text.getvalue().removesuffix("\r\n") + self.newline)

    def _kept(self, cells: list[str]) -> list[str]:
        return [cell for place, cell in enumerate(cells) if place not in self._dropped]
