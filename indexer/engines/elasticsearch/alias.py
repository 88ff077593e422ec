"""What a user's name for an index stands for on a server.

The name is an alias. A generation is two indices, `NAME.pivotlink-names-GENERATION` and
`NAME.pivotlink-files-GENERATION`. The first one's mapping holds the record of both, so moving
the alias to it replaces everything at once. `NAME.pivotlink-entities` moves in the same step.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pivotlink.indexer.engines.elasticsearch.connection import INFIX, NO_INDEX, Connection, Refused
from pivotlink.indexer.engines.store import IndexReplaced, damaged, no_index, unseal
from pivotlink.textio.errors import EngineError, PivotlinkError


class Published(NamedTuple):
    generation: str
    record: dict[str, Any] | None  # None if damaged


def indices(connection: Connection, generation: str) -> tuple[str, str]:
    prefix = f"{connection.name}{INFIX}"
    return f"{prefix}names-{generation}", f"{prefix}files-{generation}"


def of_entities(name: str) -> str:
    return f"{name}{INFIX}entities"


def published(connection: Connection, patient: bool = True) -> Published | None:
    """Return the current generation, or None if the name is free. Refuse what is not ours."""
    if (found := connection.mappings(patient)) is None:
        return None
    with suppress(ValueError, KeyError, TypeError):
        [(index, description)] = found.items()
        record = unseal(description["mappings"]["_meta"]["pivotlink"], connection.url)
        if generation := _generation_of(connection, index):
            is_own = record and record["manifest"]["generation"] == generation
            return Published(generation, record if is_own else None)
    raise PivotlinkError(
        f"{connection.url} is an index or alias that pivotlink did not make; use another name"
    )


def other_indices(connection: Connection, generation: str | None) -> set[str]:
    """Return the indices of every generation but one."""
    parts = connection.parts()
    return {one for one in parts if _generation_of(connection, one) not in (None, generation)}


def remove_leftovers(connection: Connection) -> None:
    """Delete every generation but the published one."""
    found, current = other_indices(connection, None), published(connection)
    if unused := found.difference(indices(connection, current.generation) if current else ()):
        connection.delete_indices(list(unused))


@contextmanager
def unless_replaced(connection: Connection, generation: str) -> Iterator[None]:
    """Tell a generation that a build deleted, which fails in many ways, from other failures."""
    try:
        yield
    except PivotlinkError as error:
        current: Published | None = Published(generation, None)
        with suppress(EngineError):
            current = published(connection, patient=False)
        if not current:
            raise no_index(connection.url) from None
        if current.generation != generation:
            raise IndexReplaced(f"{connection.url} has changed; open it again") from None
        if isinstance(error, Refused) and error.kind == NO_INDEX:
            raise damaged(connection.url, "its companion index of side files is missing") from None
        raise


def _generation_of(connection: Connection, index: str) -> str | None:
    ours = re.escape(connection.name + INFIX) + "(?:names|files)-([0-9a-f]{32})"
    return match[1] if (match := re.fullmatch(ours, index)) else None
