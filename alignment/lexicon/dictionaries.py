"""Reading pairs of a source word or title and its English one."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, format_suffix, numbered_content
from pivotlink.textio.tables.delimited import split_line

MAX_PAIR_CHARS = 100_000

_SEPARATORS = {"\t": "a tab", ";": "a semicolon", ",": "a comma", " ": "a space"}
_SAMPLE_LINES = 200
_TITLE_LINES = 5
_SOURCE_HEADINGS = {"foreign", "mention", "name", "source", "src", "term", "title", "word"}
_ENGLISH_HEADINGS = {"en", "english", "entity", "gold", "target", "tgt", "translation"}
_EXCEL_HINT = re.compile(r"sep=[\t;,]")


class _Layout(NamedTuple):
    separator: str
    start: int = 0  # the lines taken by the header and any title above it
    header: tuple[str, ...] = ()
    english_first: bool = False


def read_pairs(path: FilePath, encoding: str | None = None) -> Iterator[tuple[str, str]]:
    """Yield (source, English) from a file with one pair a line, plain or compressed.

    One separator holds for the whole file: a tab, a semicolon, a comma or a space.
    Further columns are ignored if a header names them.
    """
    lines = _content_lines(path, encoding)
    sample = list(islice(lines, _SAMPLE_LINES))
    layout = _find_header(sample) or _Layout(_choose_separator(path, sample))
    empty = True
    for number, line in chain(sample[layout.start :], lines):
        cells = _cells(line, layout.separator)
        if layout.header and tuple(cells) == layout.header:  # repeated where files were joined
            continue
        pair = cells[:2] if len(cells) <= len(layout.header) else cells
        if _is_pair(pair):
            empty = False
            yield (pair[1], pair[0]) if layout.english_first else (pair[0], pair[1])
        elif not line.startswith("#"):
            raise InputError(path, _complaint(line, layout.separator), number)
    if empty:
        raise InputError(path, "holds no pairs; each line needs a word and its English word")


def _content_lines(path: FilePath, encoding: str | None) -> Iterator[tuple[int, str]]:
    for number, raw in numbered_content(path, encoding):
        line = raw.rstrip("\r\n")
        if len(line) > MAX_PAIR_CHARS:
            raise InputError(path, f"longer than {MAX_PAIR_CHARS:,} characters", number)
        # Only "# " is surely a comment: MUSE has the word "#aaa", and titles can start with "#".
        comment = line.lstrip().startswith("# ") or _EXCEL_HINT.fullmatch(line)
        if line.strip().strip('\t;, "') and not comment:
            yield number, line


def _choose_separator(path: FilePath, sample: list[tuple[int, str]]) -> str:
    """Return the separator that makes pairs of the most lines, refusing a real tie."""
    pairs = {
        separator: sum(_is_pair(_cells(line, separator)) for _, line in sample)
        for separator in _SEPARATORS
        if separator != " " or format_suffix(path) != ".csv"
    }
    if 2 * pairs["\t"] >= len(sample):
        return "\t"  # even if every cell is one word, a line with no tab then lacks a column
    most = max(pairs.values())
    if not most:  # blame the first line for what it has most of
        return max(pairs, key=sample[0][1].count)
    best, *rivals = (separator for separator in pairs if pairs[separator] == most)
    if all(f"{best} " in line for _, line in sample):  # such a space is only padding
        rivals = [separator for separator in rivals if separator != " "]
    if rivals:
        cause = (
            f"the separator could be {_SEPARATORS[best]} or {_SEPARATORS[rivals[0]]}; "
            "separate the two columns with a tab"
        )
        raise InputError(path, cause, sample[0][0])
    return best


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell for cell in line.strip(" \t").replace("\t", " ").split(" ") if cell]
    line = line.strip(" ")
    all_quoted = line.startswith('"') and line.endswith('"') and '"\t"' in line
    cells = [cell.strip() for cell in split_line(line, separator, all_quoted) or ()]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_pair(cells: list[str]) -> bool:
    return len(cells) == 2 and all(cells)


def _find_header(sample: list[tuple[int, str]]) -> _Layout | None:
    """Look for headings in the first line, or below a title."""
    for separator in _SEPARATORS:
        rows = (_cells(line, separator) for _, line in sample[: _TITLE_LINES + 1])
        start, cells = next(((n, row) for n, row in enumerate(rows, 1) if len(row) > 1), (0, []))
        if not cells or (separator == " " and len(cells) > 2):
            continue
        left, right = (cell.lower().lstrip("#") for cell in cells[:2])
        if left != right and _are_headings(left, right):
            return _Layout(separator, start, tuple(cells))
        # "en in" is no header, but a Spanish word and its translation.
        if left not in (right, "en") and _are_headings(right, left):
            return _Layout(separator, start, tuple(cells), english_first=True)
    return None


def _are_headings(source: str, english: str) -> bool:
    if english == "english" or (english == "en" and len(source) == 2):
        return True
    return source in _SOURCE_HEADINGS and english in _ENGLISH_HEADINGS


def _complaint(line: str, separator: str) -> str:
    cells = _cells(line, separator)
    shown = repr(line if len(line) <= 60 else line[:60] + "…")
    if not cells:
        return f"the quotes in {shown} do not close around a cell"
    if len(cells) > 2 and separator != "\t":
        advice = "separate phrases with a tab" if separator == " " else "quote a cell that has one"
        return f"{shown} is split in {len(cells)} by {_SEPARATORS[separator]}, not in 2; {advice}"
    return f"expected a word, {_SEPARATORS[separator]} and its English word, but found {shown}"
