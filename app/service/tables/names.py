"""A table's rows as the page links and decides them: those that ask the same go together."""

from pivotlink.api import Linker
from pivotlink.batch.tables.linking import Queries, Query
from pivotlink.batch.tables.source import SourceTable
from pivotlink.linker.decisions import CONTEXT, LANG
from pivotlink.service.settings import LIMITS
from pivotlink.service.tables.earlier import Earlier, EarlierColumns
from pivotlink.service.tables.models import ChosenColumns, Name
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log

MAX_LANG_CHARS = 35


def distinct_names(linker: Linker, source: SourceTable, chosen: ChosenColumns) -> list[Name]:
    """Rows that the table already answers differently are kept apart."""
    source.choose(chosen.headings)
    columns = EarlierColumns(source)
    answers = columns.answers(linker) if chosen.resume and columns.places else {}
    contexts = [chosen.context_column] if chosen.context_column else []
    match, by_name = _match(chosen), chosen.fields is None
    queries = Queries(source, chosen.column, contexts, chosen.lang_column, None, match, by_name)
    queries.pair_with(linker)
    conditions = [*queries.compared.values()]
    conditions += [CONTEXT] * any(source.places[name] not in queries.compared for name in contexts)
    conditions += [LANG] * bool(chosen.lang_column)
    found: dict[tuple[Query, Earlier | None], Name] = {}
    for row, query in queries:
        if query:
            if (own := (query, answers.get(row.line))) not in found:
                found[own] = _name(_fitted(source, row.line, query), conditions, own[1])
            found[own].lines.append(row.line)
    return list(found.values())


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
    if len(query.context) > (limit := LIMITS.context_characters):
        cause = f"only the first {limit:,} characters of the context are used"
        log.warning("%s", InputError(source.path, cause, line))
    return query._replace(context=query.context[:limit])


def _name(query: Query, conditions: list[str], earlier: Earlier | None) -> Name:
    fields = dict(query.fields)
    values = {CONTEXT: query.context, LANG: query.lang} | fields
    return Name(
        asked=query._asdict() | {"fields": fields},
        key={
            "mention": query.name,
            "fields": {name: values.get(name) or "" for name in conditions},
        },
        earlier=earlier._asdict() if earlier else None,
    )
