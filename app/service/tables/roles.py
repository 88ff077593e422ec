"""A first guess at what a table's columns hold, for a person to put right."""

from contextlib import suppress

from pivotlink.batch.tables.comparing import worded_columns
from pivotlink.batch.tables.source import SourceTable
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.tables.columns import assign_roles
from pivotlink.textio.errors import InputError


def first_of_words(source: SourceTable) -> str | None:
    """Return the heading of the first column that holds words, not codes, numbers or dates."""
    headings = [source.header[place] for place in worded_columns(source, (), dates=False)]
    return next(filter(None, [*headings, *source.header]), None)


def guessed_roles(source: SourceTable) -> dict[str, str]:
    """Guess as `pivotlink index` does. Where the headings do not tell, the cells do."""
    roles = _by_headings(source, {})
    if "label" not in roles.values() and (name := first_of_words(source)):
        roles = _by_headings(source, {name: "label"})
        first, cells = source.header[0], list(filter(None, source.column(0)))
        is_key = len(set(cells)) == len(cells) > 0
        if is_key and roles.get(first) == "field" and "id" not in roles.values():
            roles[first] = "id"
    return roles


def _by_headings(source: SourceTable, named: dict[str, str]) -> dict[str, str]:
    roles = {name: "field" for name in source.header if name} | named
    with suppress(InputError):
        found = assign_roles(source.path, source.header, SourceOptions(columns=named))
        own = {source.header[place]: role for role in reversed(found) for place in found[role]}
        return {name: own.get(name, role) for name, role in roles.items()}
    return roles
