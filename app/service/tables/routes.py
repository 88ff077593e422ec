"""Routes by which the web page reads a table and writes it back linked. They keep no state."""

import json
from itertools import islice

from fastapi import APIRouter, Request, Response

from pivotlink.batch.tables.comparing import compared_columns
from pivotlink.batch.tables.linking import save
from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.workbooks import WorkbookWriter
from pivotlink.batch.tables.writers import LinkedRow
from pivotlink.linker.fields.columns import LARGE_CATALOGUE
from pivotlink.results import Candidate, Mention
from pivotlink.service.backend import backend_of
from pivotlink.service.tables.earlier import EarlierColumns
from pivotlink.service.tables.models import Answer, AnsweredTable, ChosenColumns, Names, Preview
from pivotlink.service.tables.names import distinct_names
from pivotlink.service.tables.roles import first_of_words, guessed_roles
from pivotlink.service.tables.upload import Upload, opened
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import format_suffix
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log

PREVIEW_ROWS = 5
SHOWN_WARNINGS = 10
WARNINGS_HEADER = "Pivotlink-Warnings"

router = APIRouter(prefix="/api/table", tags=["tables"])


@router.post("/preview")
def preview(request: Request, upload: Upload) -> Preview:
    """Check a whole table, and return its first rows and what its columns seem to be."""
    linker = backend_of(request).linker
    with opened(upload) as table:
        source = table.source
        body = (
            row.cells
            for row in source.rows()
            if row.line > source.header_line and any(map(str.strip, row.cells))
        )
        top = [[printable(cell, 80) for cell in cells] for cells in islice(body, PREVIEW_ROWS)]
        count = len(top) + sum(1 for _ in body)
        paired = {f: source.header[p] for p, f in compared_columns(linker, source).items()}
        roles, worded_column = guessed_roles(source), first_of_words(source)
        earlier = EarlierColumns(source)
        linked_column = earlier.linked_heading(linker) if earlier.places else None
    return Preview(
        header=source.header,
        rows=top,
        row_count=count,
        sheet=source.sheet,
        sheets=source.sheets,
        fields=[(field, paired.get(field)) for field in linker.fields()],
        roles=list(roles.items()),
        worded_column=worded_column,
        can_infer=linker.info["entities"] >= LARGE_CATALOGUE,
        was_linked=bool(earlier.places),
        linked_column=linked_column,
        warnings=_abridged(table.warnings),
    )


@router.post("/names")
def names(request: Request, chosen: ChosenColumns) -> Names:
    """Return what a table's rows ask, once each."""
    with opened(chosen) as table:
        found, kind = distinct_names(backend_of(request).linker, table.source, chosen)
        _warn_unless_copyable(table.source)
    return Names(names=found, column_kind=kind, warnings=_abridged(table.warnings))


@router.post("/linked", response_class=Response)
def linked(answered: AnsweredTable) -> Response:
    """Return the table with the answers beside its rows, as `pivotlink link --output` would.

    The header Pivotlink-Warnings has a JSON list.
    """
    with opened(answered) as table:
        source, target = table.source, table.folder / f"linked.{answered.format}"
        earlier, over = EarlierColumns(source), None
        if answered.resume and earlier.places:
            is_copied = source.sheet is not None and answered.format.startswith("xls")
            if is_copied and (over := earlier.first_if_in_order()) is None:
                cause = "its earlier pivotlink columns were rearranged, so they stay; delete them"
                log.warning("%s", InputError(source.path, f"{cause}, and keep the last six"))
            else:
                earlier.warn_of_copies()
                source = earlier.without()
        source.choose(answered.headings)
        mentions = {
            line: mention
            for answer, mention in zip(
                answered.answers, map(_mention, answered.answers), strict=True
            )
            for line in answer.lines
        }
        rows = (LinkedRow(row, mentions.get(row.line)) for row in source.rows())
        if over is None:
            save(source, rows, target)
        else:
            WorkbookWriter(source, target.suffix, over).write(rows, target)
        content = target.read_bytes()
    headers = {
        "Content-Disposition": f'attachment; filename="{target.name}"',
        # Few, since proxies allow little room for headers.
        WARNINGS_HEADER: json.dumps([printable(one, 300) for one in _abridged(table.warnings, 3)]),
    }
    return Response(content, media_type="application/octet-stream", headers=headers)


def _warn_unless_copyable(source: SourceTable) -> None:
    """Tell before any linking that a workbook can come back only as CSV or TSV."""
    if source.sheet is not None:
        try:
            WorkbookWriter(source, format_suffix(source.path))
        except PivotlinkError as error:
            log.warning("%s", error)


def _mention(answer: Answer) -> Mention:
    others = tuple(
        Candidate(id_, label, score, label, agreement={**agreement})
        for id_, label, score, agreement in answer.runners_up
    )
    link = answer.entity, answer.label, answer.score, answer.type
    return Mention(0, 0, "", *link, runners_up=others, decided=answer.decided)


def _abridged(warnings: list[str], most: int = SHOWN_WARNINGS) -> list[str]:
    more = len(warnings) - most
    return warnings[:most] + [f"and {more:,} more"] * (more > 0)
