"""What a decision on a table's row asks of other rows, besides the same name."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from pivotlink.batch.tables.linking import Queries, Query
from pivotlink.linker.decisions import CONTEXT, LANG, Decision, folded


def conditions(
    queries: Queries, asked: Collection[Query], context_columns: Sequence[str], by_language: bool
) -> dict[Query, dict[str, str]]:
    """Return the fields of a decision on each of `asked`, which are the whole table's.

    Context that nobody chose counts only where it tells namesakes apart. Otherwise a decision
    would end with the table, since the next one's other columns differ.
    """
    places = queries.source.places
    is_chosen = any(places[name] not in queries.compared for name in context_columns)
    found, alike = {}, defaultdict(list)
    for query in asked:
        fields = dict(query.fields)
        if is_chosen:
            fields[CONTEXT] = query.context or ""
        if by_language:
            fields[LANG] = query.lang or ""
        found[query] = fields
        alike[Decision(folded(query.name), None, fields).key].append(query)
    for namesakes in alike.values():
        if len({folded(query.context or "") for query in namesakes}) > 1:
            for query in namesakes:
                found[query][CONTEXT] = query.context or ""
    return found
