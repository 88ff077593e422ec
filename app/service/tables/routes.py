"""Routes by which the web page reads a table and writes its downloads. They keep no state."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from pivotlink.batch.tables.linking import Queries, Query, save
from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.workbooks import WorkbookWriter
from pivotlink.batch.tables.writers import LinkedRow
from pivotlink.results import Candidate, Mention
from pivotlink.service.settings import LIMITS
from pivotlink.service.tables.corrections import alias_file
from pivotlink.service.tables.upload import Sent, Upload, opened
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import format_suffix
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log

PREVIEW_ROWS = 5
SHOWN_WARNINGS = 10
MAX_LANG_CHARS = 35

router = APIRouter(prefix="/api/table", tags=["tables"])


class Preview(BaseModel):
    header: list[str]
    rows: list[list[str]] = Field(description="The first few, with long cells cut")
    row_count: int
    sheet: str | None
    sheets: list[str]
    warnings: list[str]


class ChosenColumns(Upload):
    column: str
    context_column: str | None = None
    lang_column: str | None = None


class Name(BaseModel):
    """What some rows have in common, and is linked once for all of them."""

    name: str
    context: str
    lang: str | None
    line: int = Field(description="Of the first such row")
    rows: int = 0


class Names(BaseModel):
    names: list[Name]
    warnings: list[str]


class Answer(Sent):
    entity: str | None
    label: str | None
    score: float = Field(ge=0, le=1)
    type: str | None = None
    runners_up: list[tuple[str, str, float]] = Field([], description="Id, label and score")


class AnsweredTable(ChosenColumns):
    answers: list[Answer] = Field(description="In the order of /names; rows past them stay blank")
    format: Literal["csv", "tsv", "xlsx", "xlsm"]


class Correction(Sent):
    id: str = Field(min_length=1)
    alias: str = Field(min_length=1)


class Corrections(Sent):
    corrections: list[Correction] = Field(min_length=1)


@router.post("/preview")
def preview(upload: Upload) -> Preview:
    """Check a whole table, and return its header and first rows."""
    with opened(upload) as table:
        source = table.source
        body = (
            row.cells
            for row in source.rows()
            if row.line > source.header_line and any(map(str.strip, row.cells))
        )
        top = [[printable(cell, 80) for cell in cells] for cells in islice(body, PREVIEW_ROWS)]
        count = len(top) + sum(1 for _ in body)
    return Preview(
        header=source.header,
        rows=top,
        row_count=count,
        sheet=source.sheet,
        sheets=source.sheets,
        warnings=_abridged(table.warnings),
    )


@router.post("/names")
def names(chosen: ChosenColumns) -> Names:
    """Return a column's distinct names, each with its context and language."""
    found: dict[Query, Name] = {}
    with opened(chosen) as table:
        _warn_unless_copyable(table.source)
        for row, query in _queries(table.source, chosen):
            if query:
                if query not in found:
                    found[query] = _name(table.source, row.line, query)
                found[query].rows += 1
    return Names(names=list(found.values()), warnings=_abridged(table.warnings))


@router.post("/linked", response_class=Response)
def linked(answered: AnsweredTable) -> Response:
    """Return the table with the answers beside its rows, as `pivotlink link --output` would."""
    with opened(answered) as table:
        target = table.folder / f"linked.{answered.format}"
        save(table.source, _linked_rows(table.source, answered), target)
        return _download(target.name, target.read_bytes())


@router.post("/corrections", response_class=Response)
def corrections(sent: Corrections) -> Response:
    """Return aliases as a file for `pivotlink index`."""
    suffix, content = alias_file((each.id, each.alias) for each in sent.corrections)
    return _download(f"corrections{suffix}", content)


def _warn_unless_copyable(source: SourceTable) -> None:
    """Tell before any linking that a workbook can come back only as CSV or TSV."""
    if source.sheet is not None:
        try:
            WorkbookWriter(source, format_suffix(source.path))
        except PivotlinkError as error:
            log.warning("%s", error)


def _queries(source: SourceTable, chosen: ChosenColumns) -> Queries:
    for column in (chosen.column, chosen.context_column, chosen.lang_column):
        if column is not None and column not in source.places:
            raise InputError(source.path, f"no column is named {printable(column, 60)!r}")
    contexts = [chosen.context_column] if chosen.context_column else []
    return Queries(source, chosen.column, contexts, chosen.lang_column)


def _name(source: SourceTable, line: int, query: Query) -> Name:
    """Fit the query to /api/link/names, where one bad name would refuse a whole batch."""
    name, context, lang, _ = query
    if lang and len(lang) > MAX_LANG_CHARS:
        raise InputError(source.path, f"{printable(lang, 40)!r} is not a language code", line)
    if len(context) > (limit := LIMITS.context_characters):
        cause = f"only the first {limit:,} characters of the context are used"
        log.warning("%s", InputError(source.path, cause, line))
    return Name(name=name, context=context[:limit], lang=lang, line=line)


def _linked_rows(source: SourceTable, answered: AnsweredTable) -> Iterator[LinkedRow]:
    mentions: dict[Query, Mention | None] = {}
    waiting = map(_mention, answered.answers)
    for row, query in _queries(source, answered):
        if query and query not in mentions:
            mentions[query] = next(waiting, None)
        yield LinkedRow(row, mentions[query] if query else None)
    if next(waiting, None):
        raise PivotlinkError(f"there are more answers than the table's {len(mentions):,} names")


def _mention(answer: Answer) -> Mention:
    others = tuple(Candidate(id_, label, score, label) for id_, label, score in answer.runners_up)
    return Mention(0, 0, "", answer.entity, answer.label, answer.score, answer.type, None, others)


def _abridged(warnings: list[str]) -> list[str]:
    more = len(warnings) - SHOWN_WARNINGS
    return warnings[:SHOWN_WARNINGS] + [f"and {more:,} more"] * (more > 0)


def _download(name: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)
