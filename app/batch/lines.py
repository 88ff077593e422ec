"""Reads a file of mentions or documents so that one bad line does not lose the others."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, takewhile
from typing import Any, Generic, NamedTuple, TypeVar

from pivotlink.linker.documents import MAX_DOCUMENT_CHARS
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import (
    EncodingError,
    FilePath,
    batched,
    format_suffix,
    parse_json_object,
    read_lines,
    without_fences,
)
from pivotlink.textio.progress import log, progress
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.kinds import text_kind
from pivotlink.textio.tables.reading import TABLE_SUFFIXES, Table, open_table, split_table
from pivotlink.textio.tokens import has_surrogates

_BATCH_CHARS = 30_000
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Records = Iterator[tuple[int, dict[str, Any] | InputError]]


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


class AnsweredLines(Generic[_Item, _Result]):
    """Each line's id and any error, its item and its answer. A bad line counts as `blank`."""

    def __init__(
        self,
        lines: Iterable[Line[_Item]],
        blank: _Item,
        answer: Callable[[list[_Item]], Sequence[_Result]],
    ) -> None:
        self._lines, self._blank, self._answer = lines, blank, answer
        self._bad_lines = 0
        self._failure: InputError | None = None

    def __iter__(self) -> Iterator[tuple[dict[str, Any], _Item, _Result]]:
        batches = batched(
            self._readable(), sys.maxsize, lambda line: len(str(line.item)), _BATCH_CHARS
        )
        with progress("Answering", None, "lines") as bar:
            for batch in batches:
                items = [self._blank if line.item is None else line.item for line in batch]
                for line, item, result in zip(batch, items, self._answer(items), strict=True):
                    head = {"id": line.id}
                    if line.error:
                        log.warning(line.error)
                        self._bad_lines += 1
                        head["error"] = line.error
                    yield head, item, result
                sys.stdout.flush()
                bar.update(len(batch))
        if self._failure:
            raise self._failure

    def _readable(self) -> Iterator[Line[_Item]]:
        """If reading fails, what was read until then is still answered."""
        try:
            yield from self._lines
        except InputError as error:
            self._failure = error

    def check(self) -> None:
        """Fail if any line was bad. This comes last, so that the output is kept."""
        if self._bad_lines:
            raise PivotlinkError(
                f"{self._bad_lines} line(s) could not be read; the others were answered"
            )


def _records(path: FilePath, field: str, encoding: str | None, whole: bool) -> _Records:
    if format_suffix(path) in TABLE_SUFFIXES:
        return _rows(path, open_table(path, [field], encoding), field)
    # Bytes that cannot be decoded spoil their own line only.
    rest = read_lines(path, encoding, errors="surrogateescape")
    rest = rest if whole else without_fences(rest)
    opening = list(islice(rest, 1))
    while opening and not opening[-1].strip() and (following := next(rest, None)):
        opening.append(following)
    lines, headings = chain(opening, rest), [field] if path == "-" else []
    kind = text_kind(path, opening, headings)
    if kind == "table" or column_key("".join(opening)) in headings:
        return _rows(path, split_table(path, _decoded(path, lines, encoding), [field]), field)
    if whole and kind == "plain":
        text = io.StringIO(newline="")
        # Reading stops once the text is sure to be refused for its length.
        text.writelines(
            takewhile(lambda _: text.tell() <= MAX_DOCUMENT_CHARS, _decoded(path, lines, encoding))
        )
        return iter([(1, {field: text.getvalue()})])
    return _lines(path, lines, field, kind == "json", encoding)


def _decoded(path: FilePath, lines: Iterable[str], encoding: str | None) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if has_surrogates(line):
            raise EncodingError(path, encoding, number)
        yield line


def _lines(
    path: FilePath, lines: Iterable[str], field: str, is_json: bool, encoding: str | None
) -> _Records:
    for number, line in enumerate(lines, 1):
        try:
            if has_surrogates(line):
                raise EncodingError(path, encoding, number)
            if is_json and line.strip():
                yield number, parse_json_object(line, path, number)
            else:
                yield number, {field: line.rstrip("\r\n")}
        except InputError as error:
            yield number, error


def _rows(path: FilePath, table: Table, field: str) -> _Records:
    header, header_line = [column_key(name) for name in table.header], table.header_line
    if header.count(field) > 1:
        raise InputError(path, f"two columns are named {field}", header_line)
    for line, cells in table.verbatim:
        if line <= header_line:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            cause = f"more than {len(header)} cells; put quotes around a cell with a separator"
            yield line, InputError(path, cause, line)
        else:
            yield line, dict(zip(header, chain(cells, repeat("")), strict=False))
