"""Settles which of a table's columns are compared with the catalogue's fields, and says so."""

from collections.abc import Collection, Mapping
from itertools import islice

from pivotlink.batch.answering import Answering
from pivotlink.batch.tables.source import SourceTable
from pivotlink.linker.fields.pairing import TRIED_CELLS, pair_fields
from pivotlink.linker.fields.values import items_of
from pivotlink.textio.errors import InputError
from pivotlink.textio.progress import log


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
    return places
