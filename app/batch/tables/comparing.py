"""Settles which of a table's columns are compared with fields, and which can be context."""

from collections.abc import Collection, Mapping
from itertools import islice

import regex

from pivotlink.batch.answering import Answering
from pivotlink.batch.tables.sampling import TOP_ROWS
from pivotlink.batch.tables.source import SourceTable
from pivotlink.linker.fields.kinds import is_plainly_a_date
from pivotlink.linker.fields.pairing import TRIED_CELLS, pair_fields
from pivotlink.linker.fields.values import items_of, mostly
from pivotlink.textio.errors import InputError
from pivotlink.textio.progress import log
from pivotlink.textio.tables.headers import column_key

_MOST_CONTEXT_COLUMNS, _SHORT_CHARS = 6, 100


def compared_columns(
    linker: Answering,
    source: SourceTable,
    match: Mapping[str, str] | None = None,
    by_name: bool = True,
    taken: Collection[str] = (),
) -> dict[int, str]:
    """Return the field for each paired column's place. The arguments are `pair_fields`'."""
    pairs = pair_fields(source.header, linker.fields(), match, by_name, taken)
    named = pair_fields(source.header, linker.fields(), match, by_name=False)
    places, said = {}, []
    for heading, field in pairs.items():
        place = source.header.index(heading)
        cells = list(islice(filter(items_of, source.column(place)), TRIED_CELLS))
        kind, is_comparable = linker.field_kind(field, cells)
        if is_comparable or not cells:
            places[place] = field
            said.append(
                f"{heading} ({kind})" if heading == field else f"{heading} with {field} ({kind})"
            )
            continue
        cause = (
            f"the column {heading!r} cannot be compared with the field {field!r}, which holds "
            f"{kind}: it has values such as {cells[0][:40]!r}"
        )
        if heading in named:
            raise InputError(source.path, cause)
        log.warning("%s", InputError(source.path, f"{cause}. It is left out"))
    if said:
        log.info("Comparing with the catalogue: %s", ", ".join(said))
    if unasked := [source.header[place] for place in places if source.header[place] not in named]:
        log.info(
            "Paired by heading: %s. If a column means something else here, give --no-match "
            "(in Python, no_match=True)",
            ", ".join(unasked),
        )
    return places


def warn_of_idle_decisions(linker: Answering, given: Collection[str]) -> None:
    """A decision holds for no row of a table that does not give all its fields."""
    keys = set(map(column_key, given))
    lacking = [
        names
        for one in (linker.decisions() if "decisions" in linker.info else ())
        if (names := [name for name in one.fields if column_key(name) not in keys])
    ]
    if lacking:
        log.warning(
            "%s decision(s) hold for no row here, as this run does not compare their %s. To use "
            "them, give --match, --context-column or --lang-column as when they were made",
            f"{len(lacking):,}",
            ", ".join(dict.fromkeys(name for names in lacking for name in names)),
        )


def worded_columns(
    source: SourceTable, taken: Collection[int | None], dates: bool = True
) -> list[int]:
    """Return the places of the other columns whose short texts or dates can be context."""
    rows, places = list(islice(source.body(), TOP_ROWS)), []
    for place, heading in enumerate(source.header):
        cells = [cell for row in rows if (cell := row.cell(place))]
        is_ours = column_key(heading).startswith("pivotlink")
        is_unwanted = not dates and mostly(cells, is_plainly_a_date)
        if (
            place not in taken
            and not (is_ours or is_unwanted)
            and mostly(cells, can_be_context, 0.6)
        ):
            places.append(place)
    return places[:_MOST_CONTEXT_COLUMNS]


def can_be_context(cell: str) -> bool:
    letters, digits = len(regex.findall(r"\p{L}", cell)), len(regex.findall(r"\d", cell))
    is_code = regex.search(r"\S[:@_]\S", cell)
    is_date = is_plainly_a_date(cell)
    return len(cell) <= _SHORT_CHARS and (is_date or (letters > 2 * digits and not is_code))
