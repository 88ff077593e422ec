"""Reads a file of mentions or documents so that one bad line does not lose the others."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import Any, Generic, NamedTuple, TypeVar

from pivotlink.linker.documents import MAX_DOCUMENT_CHARS
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix, parse_json_object, read_lines
from pivotlink.textio.progress import log, progress
from pivotlink.textio.tables import WORKBOOK_SUFFIXES, column_key, open_table

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_BATCH_CHARS = 30_000
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Line(NamedTuple, Generic[_Item]):
    """One line of input: what it holds, or why it could not be read."""

    id: Any
    item: _Item | None
    error: str | None = None


def read_items(
    path: FilePath,
    field: str,
    parse: Callable[[dict[str, Any]], _Item],
    encoding: str | None,
    whole: bool = False,
) -> Iterator[Line[_Item]]:
    """Yield each JSON line or table row. Plain text gives `field`, by line or `whole`."""
    for number, record in _records(path, field, encoding, whole):
        if isinstance(record, InputError):
            yield Line(number, None, str(record))
            continue
        id_ = record.get("id", number)
        try:
            yield Line(id_, parse(record))
        except PivotlinkError as error:
            yield Line(id_, None, str(InputError(path, str(error), number)))


def answer_lines(
    lines: Iterable[Line[_Item]], blank: _Item, answer: Callable[[list[_Item]], Sequence[_Result]]
) -> Iterator[tuple[dict[str, Any], _Item, _Result]]:
    """Yield each line's id and any error, its item and its answer. A bad line counts as `blank`."""
    bad_lines = 0
    with progress("Answering", None, "lines") as bar:
        for batch in _in_batches(lines):
            items = [blank if line.item is None else line.item for line in batch]
            for line, item, result in zip(batch, items, answer(items), strict=True):
                if line.error:
                    log.warning(line.error)
                    bad_lines += 1
                yield {"id": line.id} | ({"error": line.error} if line.error else {}), item, result
            sys.stdout.flush()
            bar.update(len(batch))
    if bad_lines:
        raise PivotlinkError(f"{bad_lines} line(s) could not be read; the others were answered")


def _in_batches(lines: Iterable[Line[_Item]]) -> Iterator[list[Line[_Item]]]:
    """Yield lists of bounded size. If reading fails, what was read until then comes first."""
    batch: list[Line[_Item]] = []
    size = 0
    try:
        for line in lines:
            batch.append(line)
            size += len(str(line.item))
            if size >= _BATCH_CHARS:
                yield batch
                batch, size = [], 0
    except InputError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def _records(
    path: FilePath, field: str, encoding: str | None, whole: bool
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
    if whole and not is_json:
        text = io.StringIO(newline="")
        # Reading stops once the text is sure to be refused for its length.
        text.writelines(
            takewhile(lambda _: text.tell() <= MAX_DOCUMENT_CHARS, chain(opening, lines))
        )
        yield 1, {field: text.getvalue()}
        return
    for number, line in enumerate(chain(opening, lines), 1):
        try:
            plain = not (is_json and line.strip())
            yield (
                number,
                {field: line.rstrip("\r\n")} if plain else parse_json_object(line, path, number),
            )
        except InputError as error:
            yield number, error
