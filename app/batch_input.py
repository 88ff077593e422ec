"""Reads a file of mentions or documents so that one bad line does not lose the others."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeVar

from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix, parse_json_object, read_lines
from pivotlink.textio.tables import WORKBOOK_SUFFIXES, column_key, open_table

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_Item = TypeVar("_Item")


class Line(NamedTuple, Generic[_Item]):
    """One line of input: what it holds, or why it could not be read."""

    id: Any
    item: _Item | None
    error: str | None = None


def read_items(
    path: FilePath, field: str, parse: Callable[[dict[str, Any]], _Item], encoding: str | None
) -> Iterator[Line[_Item]]:
    """Yield each line of JSON Lines, each row of a table, or each line of text as `field`."""
    for number, record in _records(path, field, encoding):
        if isinstance(record, InputError):
            yield Line(number, None, str(record))
            continue
        id_ = record.get("id", number)
        try:
            yield Line(id_, parse(record))
        except PivotlinkError as error:
            yield Line(id_, None, str(InputError(path, str(error), number)))


def in_batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Yield lists of `size`. If reading fails, what was read until then comes first."""
    batch: list[_Item] = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        yield batch
        raise
    if batch:
        yield batch


def _records(
    path: FilePath, field: str, encoding: str | None
) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    suffix = format_suffix(path)
    if suffix in TABLE_SUFFIXES:
        table = open_table(path, [field], encoding, None)
        header = [column_key(name) for name in table.header]
        yield from ((line, dict(zip(header, cells, strict=True))) for line, cells in table.rows())
        return
    lines = read_lines(path, encoding)
    opening = list(islice(lines, 1))
    while opening and not opening[-1].strip() and (following := next(lines, None)):
        opening.append(following)
    is_json = suffix in JSON_SUFFIXES or "".join(opening).lstrip().startswith('{"')
    for number, line in enumerate(chain(opening, lines), 1):
        try:
            plain = not (is_json and line.strip())
            yield (
                number,
                {field: line.rstrip("\r\n")} if plain else parse_json_object(line, path, number),
            )
        except InputError as error:
            yield number, error
