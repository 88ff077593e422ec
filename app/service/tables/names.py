"""A table's rows as the page links and decides them: those that ask the same go together."""

from collections import defaultdict

from pivotlink.api import Linker
from pivotlink.batch.tables.linking import Query, TableRun
from pivotlink.batch.tables.source import SourceTable
from pivotlink.decisions.conditions import conditions
from pivotlink.linker.options import ColumnKind
from pivotlink.service.settings import LIMITS
from pivotlink.service.tables.earlier import Earlier, EarlierColumns
from pivotlink.service.tables.models import ChosenColumns, Name
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log

MAX_LANG_CHARS = 35


def distinct_names(
    linker: Linker, source: SourceTable, chosen: ChosenColumns
) -> tuple[list[Name], ColumnKind]:
    """Rows that the table already answers differently are kept apart."""
    contexts = [chosen.context_column] if chosen.context_column else []
    queries = TableRun(
        source,
        column=chosen.column,
        context_columns=contexts,
        lang_column=chosen.lang_column,
        match=_match(chosen),
        no_match=chosen.fields is not None,
        no_infer=not chosen.infer,
    ).queries
    queries.pair_with(linker)
    columns = EarlierColumns(source)
    answers = columns.answers(linker) if chosen.resume and columns.places else {}
    lines: dict[tuple[Query, Earlier | None], list[int]] = defaultdict(list)
    for row, query in queries:
        if query:
            lines[query, answers.get(row.line)].append(row.line)
    fitted = {query: _fitted(source, own[0], query) for (query, _), own in lines.items()}
    fields = conditions(queries, set(fitted.values()), contexts, bool(chosen.lang_column))
    names = [
        _name(fitted[query], fields[fitted[query]], own, earlier)
        for (query, earlier), own in lines.items()
    ]
    return names, queries.column_kind(linker)


def _match(chosen: ChosenColumns) -> dict[str, str]:
    match: dict[str, str] = {}
    for field, heading in (chosen.fields or {}).items():
        if (first := match.setdefault(heading, field)) != field:
            raise PivotlinkError(f"compare {heading!r} with {first!r} or {field!r}, not both")
    return match


def _fitted(source: SourceTable, line: int, query: Query) -> Query:
    """Fit the query to /api/link/names, where one bad name would refuse a whole batch."""
    if query.lang and len(query.lang) > MAX_LANG_CHARS:
        raise InputError(source.path, f"{printable(query.lang, 40)!r} is not a language code", line)
    if len(query.context or "") > (limit := LIMITS.context_characters):
        cause = f"only the first {limit:,} characters of the context are used"
        log.warning("%s", InputError(source.path, cause, line))
    return query._replace(context=query.context and query.context[:limit])


def _name(query: Query, fields: dict[str, str], lines: list[int], earlier: Earlier | None) -> Name:
    return Name(
        asked=query._asdict() | {"fields": dict(query.fields)},
        key={"mention": query.name, "fields": fields},
        lines=lines,
        earlier=earlier._asdict() if earlier else None,
    )
