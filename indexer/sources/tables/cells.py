"""Columns of text into facts, whichever kind of table they came from."""

import ast
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.sources.facts import (
    MAX_NAME_CHARS,
    Fact,
    Reading,
    facts_from_columns,
    field_tag,
)
from pivotlink.indexer.sources.tables.clashes import Clashes
from pivotlink.indexer.sources.tables.columns import Roles
from pivotlink.indexer.sources.tables.totals import total_rows
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.reading import RowBatch

MAX_LIST_CHARS = 1_000_000

_NO_TEXT = pa.scalar(None, pa.string())
_NUMBER = r"^\+?(\d{1,20}(\.\d*)?|\.\d+)([eE](-\d{1,2}|\+?[01]?\d))?$"
# How spreadsheets, databases, R and pandas write a missing number.
_NO_NUMBER = r"(?i)^(-?nan|n[/.]?a\.?|<na>|null|none|\\N|[-–—?]+|#[\pL/0]+[!?]?|Err:\d+)$"
_DECIMAL_COMMA = r"^(\d+),(\d{1,2}|\d{4,})$|^(0),(\d+)$"  # but 1,234 could be either
_POINT_OR_THOUSANDS = r"^[1-9]\d{0,2}\.\d{3}$"
# Python's parser gives up on deep nesting with either of the last two.
_NOT_A_LIST = (ValueError, SyntaxError, AttributeError, TypeError, RecursionError, MemoryError)


class CellReader:
    """Turns batches of one table's rows into facts."""

    _header: list[str]
    _roles: Roles

    def __init__(self, path: FilePath, reading: Reading) -> None:
        self._path, self._reading, self._clashes = path, reading, Clashes()
        self._warned_of_points, self._is_at_top = False, True

    def read(self, batches: Iterable[tuple[list[str], Roles, RowBatch]]) -> Iterator[pa.Table]:
        """Yield the facts of a whole table. In JSON Lines, the header may grow on the way."""
        count = 0
        for self._header, self._roles, batch in batches:
            self._reading.columns_seen.update(map(column_key, self._header))
            for facts in self._facts(batch):
                count += len(facts)
                yield facts
        self._clashes.check(self._path)
        if not count:
            raise InputError(self._path, "the table has a header but no rows")

    def _facts(self, batch: RowBatch) -> Iterator[pa.Table]:
        """Yield what the rows say. Empty rows, totals and a repeated header say nothing."""
        roles = self._roles
        columns = list(map(_blank_as_null, batch.columns))
        lines = pa.array(batch.lines, pa.int64())
        for place in roles["id"] + roles["label"]:
            columns[place] = pc.utf8_trim_whitespace(columns[place])
        if totals := list(total_rows(columns, roles, self._is_at_top)):
            log.info(
                "%s: line %d holds totals, and is no entity", self._path, batch.lines[totals[0]]
            )
            kept = pc.invert(pc.is_in(lines, lines.take(totals)))
            columns = [_where(kept, column) for column in columns]
        self._is_at_top = False
        ids = self._ids(columns, lines)
        nothing = pa.nulls(len(ids), pa.string())
        labels = columns[roles["label"][0]] if roles["label"] else nothing
        langs = _language_tags(columns[roles["lang"][0]]) if roles["lang"] else nothing
        self._note_rows(columns, _joined(ids, _where(ids.is_valid(), langs)), lines)

        def facts_of(kind: Fact, values: pa.Array, rows: pa.Array | None = None) -> pa.Table:
            subject, lang, line = (
                column if rows is None else column.take(rows) for column in (ids, langs, lines)
            )
            if kind in (Fact.LABEL, Fact.ALIAS):
                too_long = pc.greater(pc.utf8_length(values), MAX_NAME_CHARS)
                cause = f"a name is longer than {MAX_NAME_CHARS:,} characters"
                self._refuse(too_long, line, cause)
            number = pc.cast(line, pa.float32(), safe=False)
            facts = facts_from_columns(kind, subject, values, lang, number)
            return facts.filter(pc.and_(subject.is_valid(), values.is_valid()))

        yield facts_of(Fact.LABEL, labels)
        yield facts_from_columns(Fact.EXISTS, ids.filter(labels.is_null()).drop_null())
        for place in roles["alias"] + roles["type"]:
            cause = f"{self._header[place]!r} is longer than {MAX_LIST_CHARS:,} characters"
            self._refuse(pc.greater(pc.utf8_length(columns[place]), MAX_LIST_CHARS), lines, cause)
        for place in roles["alias"]:
            yield facts_of(Fact.ALIAS, *self._aliases(columns[place]))
        for place in roles["type"]:
            yield facts_of(Fact.TYPE, *_items(columns[place], r"[|;\r\n]"))
        if places := roles["description"]:
            yield facts_of(Fact.DESCRIPTION, reduce(_joined, (columns[place] for place in places)))
        for place in roles["field"]:
            name = self._header[place].strip() or f"column_{place + 1}"
            cells = pc.utf8_trim_whitespace(columns[place])
            spoken = pc.dictionary_encode(langs, "encode")
            tags = pa.array([field_tag(name, lang) for lang in spoken.dictionary.to_pylist()])
            heading = tags.take(spoken.indices), pa.repeat(place, len(ids))
            facts = facts_from_columns(Fact.FIELD, ids, cells, *heading)
            yield facts.filter(pc.and_(ids.is_valid(), cells.is_valid()))
        for place in roles["qid"]:
            yield facts_of(Fact.QID, self._qids(_where(ids.is_valid(), columns[place]), lines))
        for place in roles["popularity"]:
            numbers = self._numbers(_where(ids.is_valid(), columns[place]), lines, place)
            facts = facts_from_columns(Fact.POPULARITY, ids, number=numbers)
            yield facts.filter(pc.and_(ids.is_valid(), pc.greater_equal(numbers, 0)))

    def _ids(self, columns: list[pa.Array], lines: pa.Array) -> pa.Array:
        """Return each row's id, or null for a row to pass over."""
        place = (self._roles["id"] or self._roles["label"])[0]
        ids = columns[place]
        used = [each for each in range(len(columns)) if each not in self._roles["ignore"]]
        if ids.null_count:
            filled = reduce(pc.or_, (columns[each].is_valid() for each in used))
            cause = f"the row has nothing in the column {self._header[place]!r}"
            self._refuse(pc.and_(filled, ids.is_null()), lines, cause)
        too_long = pc.greater(pc.utf8_length(ids), MAX_NAME_CHARS)
        self._refuse(too_long, lines, f"an id is longer than {MAX_NAME_CHARS:,} characters")
        if len(used) == 1:
            return ids
        as_in_header = (
            pc.equal(pc.utf8_ltrim(columns[each].fill_null(""), "\ufeff"), self._header[each])
            for each in used
        )
        return _where(pc.invert(reduce(pc.and_, as_in_header)), ids)

    def _note_rows(self, columns: list[pa.Array], keys: pa.Array, lines: pa.Array) -> None:
        """In one language, an id has one name, and a name that serves as an id one description."""
        roles, header = self._roles, self._header
        if roles["id"]:
            compared = roles["label"]
            id_, name = header[roles["id"][0]], "".join(header[place] for place in compared)
            cause = (
                f"LINE has the same {id_!r} but another {name!r}; give each thing its own id, or "
                f"use --column {shlex.quote(f'{id_}=ignore')}. If both are names of one thing, "
                f"use --column {shlex.quote(f'{name}=alias')}"
            )
        else:
            telling = ("field", "description", "type", "qid", "popularity")
            compared = [place for role in telling for place in roles[role]]
            cause = (
                "LINE has the same name but other values, and no column is the id; name one that "
                "tells things apart with --column THEIRS=id, or add a column id"
            )
        if compared:
            values = reduce(_joined, (columns[place] for place in compared))
            self._clashes.note(keys, values, lines, cause)

    def _aliases(self, cells: pa.Array) -> tuple[pa.Array, pa.Array]:
        if separator := self._reading.options.alias_separator:
            return _items(cells, rf"{re.escape(separator)}|[\r\n]")
        # "Moby-Dick; or, The Whale" is one title. Arrow's patterns cannot look ahead.
        items, rows = _items(pc.replace_substring(cells, "; or, ", "\uffff"), r"[|;\r\n]")
        return pc.replace_substring(items, "\uffff", "; or, "), rows

    def _qids(self, cells: pa.Array, lines: pa.Array) -> pa.Array:
        text = pc.utf8_upper(pc.utf8_trim_whitespace(cells))
        qids = pc.struct_field(pc.extract_regex(text, r"(?:^|[/:])(?P<qid>Q\d+)$"), "qid")
        wrong = pc.and_(cells.is_valid(), qids.is_null())
        for line, cell in zip(lines.filter(wrong), cells.filter(wrong), strict=True):
            cause = (
                f"{cell.as_py()[:40]!r} is not a Wikidata id like Q64; the rest of the row is kept"
            )
            self._reading.malformed(self._path, line.as_py(), cause)
        return qids

    def _numbers(self, cells: pa.Array, lines: pa.Array, place: int) -> pa.Array:
        text = pc.utf8_trim_whitespace(cells)
        if not pc.all(pc.ascii_is_decimal(text)).as_py():
            text = self._plain_numbers(text, lines)
        wrong = pc.index(pc.match_substring_regex(text, _NUMBER), False).as_py()
        if wrong >= 0:
            name = self._header[place]
            cause = (
                f"the popularity {cells[wrong].as_py()[:40]!r} is not a plain number of 0 or more, "
                f"like 1234.5; correct it, leave it empty or use --column {name}=ignore"
            )
            raise InputError(self._path, cause, lines[wrong].as_py())
        return pc.min_element_wise(pc.cast(text, pa.float32()), 1e38, skip_nulls=False)

    def _plain_numbers(self, text: pa.Array, lines: pa.Array) -> pa.Array:
        """Undo the local spellings of numbers that can mean only one thing."""
        text = _where(pc.invert(pc.match_substring_regex(text, _NO_NUMBER)), text)
        text = pc.replace_substring_regex(text, r"[\pZ'’](\d{3})\b", r"\1")
        grouped = pc.match_substring_regex(text, _POINT_OR_THOUSANDS)
        if pc.any(pc.match_substring_regex(text, _DECIMAL_COMMA)).as_py():
            cause = (
                "the popularity column has decimal commas, so the point in this row may mark "
                "thousands; write numbers without thousands separators"
            )
            self._refuse(grouped, lines, cause)
        elif 0 < grouped.true_count == pc.match_substring(text, ".").true_count:
            if not self._warned_of_points:
                example = text.filter(grouped)[0].as_py()
                log.warning("%s: popularity %s is read as a decimal number", self._path, example)
            self._warned_of_points = True
        return pc.replace_substring_regex(text, _DECIMAL_COMMA, r"\1\3.\2\4")

    def _refuse(self, wrong: pa.Array, lines: pa.Array, cause: str) -> None:
        if (row := pc.index(wrong, True).as_py()) >= 0:
            raise InputError(self._path, cause, lines[row].as_py())


def _where(keep: pa.Array, cells: pa.Array) -> pa.Array:
    return cells if keep.false_count == 0 else pc.if_else(keep, cells, _NO_TEXT)


def _blank_as_null(cells: pa.Array) -> pa.Array:
    return _where(pc.invert(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))), cells)


def _language_tags(cells: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), "_", "-")


def _joined(left: pa.Array, right: pa.Array) -> pa.Array:
    return pc.coalesce(pc.binary_join_element_wise(left, right, "; "), left, right)


def _items(cells: pa.Array, separators: str) -> tuple[pa.Array, pa.Array]:
    """Return the items of cells that may hold several, and the row of each item."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "[")).as_py():
        split = [
            None if cell is None else _written_list(cell, separators) for cell in cells.to_pylist()
        ]
        lists = pa.array(split, pa.list_(pa.string()))
    else:
        lists = pc.split_pattern_regex(cells, separators)
    items = _blank_as_null(pc.utf8_trim_whitespace(lists.flatten()))
    return items, pc.list_parent_indices(lists)


def _written_list(cell: str, separators: str) -> list[str]:
    """Read a list as JSON or pandas writes it; anything else is split at its separators."""
    if re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", cell, re.DOTALL):
        for parse in (json.loads, ast.literal_eval):
            try:
                return [item.encode().decode() for item in parse(cell)]
            except _NOT_A_LIST:
                continue  # not such a list after all, like the title ["Untitled" "No. 2"]
    return re.split(separators, cell)
