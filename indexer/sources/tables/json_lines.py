"""JSON Lines: one object for each row, its keys being the column names."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.tables.cells import CellReader
from pivotlink.indexer.sources.tables.columns import SINGLE_ROLES, Roles, assign_roles
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, batched, numbered_content, parse_json_object
from pivotlink.textio.tables.reading import RowBatch
from pivotlink.textio.tokens import has_surrogates

BATCH_ROWS = 20_000
MAX_KEYS = 1_000


def read_records(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Return the facts of a JSON Lines file."""
    return CellReader(path, reading).read(_batches(path, reading))


def _batches(path: FilePath, reading: Reading) -> Iterator[tuple[list[str], Roles, RowBatch]]:
    lines = numbered_content(path, reading.options.encoding)
    header: list[str] = []
    for texts in batched(lines, BATCH_ROWS, lambda line: len(line[1])):
        batch = [(number, parse_json_object(text, path, number)) for number, text in texts]
        header = list(dict.fromkeys([*header, *(key for _, record in batch for key in record)]))
        if len(header) > MAX_KEYS:
            raise InputError(path, f"its objects have more than {MAX_KEYS:,} different keys")
        if any(map(has_surrogates, header)):
            raise InputError(path, "a key holds half of a \\u surrogate pair")
        roles = assign_roles(path, header, reading.options)
        role_at = {place: role for role, places in roles.items() for place in places}
        columns = [_column(path, batch, key, role_at[place]) for place, key in enumerate(header)]
        yield header, roles, RowBatch([line for line, _ in batch], columns)
    if not header:
        raise InputError(path, "the file is empty")


def _column(
    path: FilePath, batch: list[tuple[int, dict[str, Any]]], key: str, role: str
) -> pa.Array:
    cells = []
    for line, record in batch:
        value = None if role == "ignore" else record.get(key)
        if not isinstance(value, list | dict):
            cell = "".join(_texts(value))
        elif role in SINGLE_ROLES:
            raise InputError(path, f"{key!r} must be one string or number", line)
        elif role in ("alias", "type"):
            cell = json.dumps(_texts(value), ensure_ascii=False)
        else:
            cell = ", ".join(_texts(value))
        try:
            cells.append(cell.encode())
        except UnicodeEncodeError:
            raise InputError(path, f"{key!r} holds half of a \\u surrogate pair", line) from None
    return pa.array(cells, pa.string())


def _texts(value: Any) -> list[str]:
    """Return the strings and numbers in a value, however deep they lie."""
    texts, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list | dict):
            waiting += reversed(item.values() if isinstance(item, dict) else item)
        elif isinstance(item, str):
            texts.append(item)
        elif item is not None:
            whole = isinstance(item, float) and item.is_integer()  # pandas writes 12.0 for 12
            texts.append(json.dumps(int(item) if whole else item))
    return texts
