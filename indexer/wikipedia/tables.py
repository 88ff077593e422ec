"""MediaWiki's SQL dumps as rows. The statements are read, never run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pivotlink.indexer.wikipedia.titles import Site, wikipedia_language
from pivotlink.indexer.wikipedia.truncation import DumpLines, ended_early
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath

MAX_HEADER_LINES = 1_000

_VALUE = r"'[^'\\]*+(?:(?:\\.|'')[^'\\]*+)*+'|-?\d{1,30}+(?:\.\d++)?(?:e[-+]?\d++)?|NULL"
_CREATE = re.compile(r"CREATE TABLE (?:IF NOT EXISTS )?`(\w+)`")
_COLUMN = re.compile(r"\s*`(\w+)` ")
_INSERT = re.compile(r"INSERT INTO `(\w+)` VALUES\s*")
_ANY_INSERT = re.compile(r"(INSERT|REPLACE)\s+(IGNORE\s+)?INTO", re.IGNORECASE)
_DATABASE = re.compile(r"-- Host: .*Database: (\w+)")
_OPENING_COMMENT = re.compile(r"-- (MySQL|MariaDB) dump")
_ESCAPE = re.compile(r"\\(.)|''")
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", None: "'"}


class Header(NamedTuple):
    """What a dump says before its rows."""

    table: str
    columns: list[str]
    language: str | None  # of the Wikipedia that it is from
    has_closing_comment: bool


def read_header(path: FilePath) -> Header:
    """Read as far as the end of CREATE TABLE."""
    table, columns, commented = "", [], False
    language = wikipedia_language(Path(path).name)
    for _, line in zip(range(MAX_HEADER_LINES), _lines(path), strict=False):
        if table and (column := _COLUMN.match(line)):
            columns.append(column[1])
        elif columns and line.startswith(")"):
            return Header(table, columns, language, commented)
        elif create := _CREATE.match(line):
            table = create[1]
        elif database := _DATABASE.match(line):
            language = language or wikipedia_language(database[1])
        elif _OPENING_COMMENT.match(line):
            commented = True
    raise InputError(path, "not a MediaWiki SQL dump: no whole CREATE TABLE statement opens it")


def read_rows(
    path: FilePath, columns: Sequence[str], keep_partial: bool = False
) -> Iterator[tuple[Any, ...]]:
    """Yield the named columns of each row, as numbers, strings and None."""
    header = read_header(path)
    if missing := [name for name in columns if name not in header.columns]:
        raise InputError(path, f"the table `{header.table}` has no column {missing[0]}")
    cells = (
        f"(?:_binary )?({_VALUE})" if name in columns else f"(?:_binary )?(?:{_VALUE})"
        for name in header.columns
    )
    row_pattern = re.compile(rf"\({', ?'.join(cells)}\)(?P<next>[,;])\s*")
    captured = [name for name in header.columns if name in columns]
    groups = [captured.index(name) + 1 for name in columns]

    count = 0
    inserting, complete = False, not header.has_closing_comment
    lines = _lines(path)
    for line in lines:
        number, place = lines.number, 0
        if not inserting and (insert := _INSERT.match(line)):
            if insert[1] != header.table:
                raise InputError(path, "a second table; give each table its own file", number)
            inserting, place = True, insert.end()
        while inserting and (row := row_pattern.match(line, place)):
            yield tuple([_value(row[group]) for group in groups])
            count, place, inserting = count + 1, row.end(), row["next"] == ","
        if line[place:].strip() and (inserting or place or _ANY_INSERT.search(line, 0, 80)):
            if line.endswith("\n"):
                cause = f"expected a row of {len(header.columns)} values at character {place + 1:,}"
                raise InputError(path, cause, number)
            inserting = True
        complete = complete or line.startswith("-- Dump completed")
    if inserting or not complete or lines.broken:
        ended_early(path, lines.number, f"{count:,} rows", keep_partial)


def english_titles(
    langlinks_path: FilePath, keep_partial: bool = False
) -> Iterator[tuple[int, str]]:
    """Yield the id and English title of each page that is linked to a whole English article."""
    english = Site()
    rows = read_rows(langlinks_path, ("ll_from", "ll_lang", "ll_title"), keep_partial)
    for page, language, target in rows:
        if language == "en" and isinstance(target, str) and "#" not in target:
            title = english.article(target)
            if title:
                yield page, title


def _lines(path: FilePath) -> DumpLines:
    # Columns are binary, and MediaWiki cuts long values in the middle of a character.
    return DumpLines(path, errors="replace")


def _value(text: str) -> str | int | float | None:
    if text[0] == "'":
        text = text[1:-1]
        if "\\" in text or "'" in text:
            return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), text)
        return text
    if text == "NULL":
        return None
    return float(text) if "." in text or "e" in text else int(text)
