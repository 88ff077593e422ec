"""Which of a table's columns are compared with which of the catalogue's fields."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pivotlink.linker.fields.positions import axis_of
from pivotlink.textio.arguments import listed
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tables.headers import column_key

TRIED_CELLS = 50  # to see whether a column can be compared with its field


def field_named(name: str, fields: Sequence[str]) -> str:
    """Return a field's name as the catalogue spells it."""
    if (found := _alike(name, fields)) is None:
        known = f"its fields are {', '.join(fields)[:300]}" if fields else "it has no fields"
        raise PivotlinkError(f"the catalogue has no field {name[:100]!r}; {known}")
    return found


def as_pairs(match: Any) -> dict[Any, str]:
    """Besides a mapping, take one or more of "THEIRS=FIELD", or of names that both sides have."""
    pairs = dict(match.items()) if hasattr(match, "items") else {}
    for one in () if match is None or hasattr(match, "items") else listed(match):
        theirs, mark, field = one.rpartition("=") if isinstance(one, str) else ("", "", one)
        pairs[theirs if mark else str(field)] = field
    if not all(isinstance(field, str) for field in pairs.values()):
        raise PivotlinkError('match takes columns with their fields, as in {"Land": "country"}')
    return pairs


def pair_fields(
    headings: Iterable[str],
    fields: Sequence[str],
    match: Mapping[str, str] | None = None,
    by_name: bool = True,
    taken: Collection[str] = (),
) -> dict[str, str]:
    """Return the field for each heading that has one, in the table's order.

    `match` is `--match`, from headings to fields, and `by_name=False` is `--no-match`.
    Headings in `taken`, such as that of the names, are not paired by their name.
    """
    headings = list(headings)
    pairs: dict[str, str] = {}
    for theirs, name in as_pairs(match).items():
        if (heading := _alike(theirs, headings)) is None:
            raise PivotlinkError(f"the table has no column {theirs!r} to compare with {name!r}")
        if (field := field_named(name, fields)) in pairs.values():
            raise PivotlinkError(f"two columns are to be compared with the field {field!r}")
        pairs[heading] = field
    used = set(map(_key, taken))
    for heading in headings if by_name else ():
        own = _alike(heading, fields)
        if own and own not in pairs.values() and _key(heading) not in used:
            pairs.setdefault(heading, own)
    return {heading: pairs[heading] for heading in headings if heading in pairs}


def _alike(name: str, names: Sequence[str]) -> str | None:
    return name if name in names else next((own for own in names if _key(own) == _key(name)), None)


def _key(name: str) -> str | int:
    return column_key(name) if (axis := axis_of(name)) is None else axis
