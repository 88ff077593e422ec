"""Reading pairs of a source word or title and its English one."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, format_suffix, read_lines

_SEPARATORS = {"\t": "a tab", ";": "a semicolon", ",": "a comma", " ": "a space"}
_SAMPLE_LINES = 200
_SOURCE_HEADINGS = {"foreign", "mention", "name", "source", "src", "term", "title", "word"}
_ENGLISH_HEADINGS = {"en", "english", "entity", "gold", "target", "tgt", "translation"}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_EXCEL_HINT = re.compile(r"sep=[\t;,]")


def read_pairs(path: FilePath, encoding: str | None = None) -> Iterator[tuple[str, str]]:
    """Yield (source, English) from a file with one pair a line, plain or compressed.

    One separator holds for the whole file: a tab, a semicolon, a comma or a space.
    """
    lines = _content_lines(path, encoding)
    sample = list(islice(lines, _SAMPLE_LINES))
    separator = _choose_separator(path, sample)
    start, english_first = _find_header([_cells(line, separator) for _, line in sample])
    header = _cells(sample[start - 1][1], separator) if start else None
    empty = True
    for number, line in chain(sample[start:], lines):
        cells = _cells(line, separator)
        if cells == header:  # repeated where files were joined
            continue
        if _is_pair(cells):
            empty = False
            yield (cells[1], cells[0]) if english_first else (cells[0], cells[1])
        elif not line.startswith("#"):
            raise InputError(path, _complaint(line, separator), number)
    if empty:
        raise InputError(path, "holds no pairs; each line needs a word and its English word")


def _content_lines(path: FilePath, encoding: str | None) -> Iterator[tuple[int, str]]:
    for number, raw in enumerate(read_lines(path, encoding), 1):
        line = raw.rstrip("\r\n")
        if "\0" in line:
            cause = "holds NUL bytes; save it as text, or name its encoding with --encoding"
            raise InputError(path, cause, number)
        # Only "# " is surely a comment: MUSE has the word "#aaa", and titles can start with "#".
        comment = line.lstrip().startswith("# ") or _EXCEL_HINT.fullmatch(line)
        if line.strip().strip('\t;, "') and not comment:
            yield number, line


def _choose_separator(path: FilePath, sample: list[tuple[int, str]]) -> str:
    """Return the separator that makes pairs of the most lines, refusing a real tie."""
    pairs = {
        separator: [cells for _, line in sample if _is_pair(cells := _cells(line, separator))]
        for separator in _SEPARATORS
    }
    most = max(map(len, pairs.values()))
    best, *rivals = (separator for separator in pairs if len(pairs[separator]) == most)
    # A space beside a comma or semicolon is padding, and a .csv file has no space separator.
    if format_suffix(path) == ".csv" or all(f"{best} " in line for _, line in sample):
        rivals = [separator for separator in rivals if separator != " "]
    if most and best != "\t" and rivals:
        cause = (
            f"the separator could be {_SEPARATORS[best]} or {_SEPARATORS[rivals[0]]}; "
            "separate the two columns with a tab"
        )
        raise InputError(path, cause, sample[0][0])
    return best


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell for cell in line.strip(" \t").replace("\t", " ").split(" ") if cell]
    if separator == "\t":
        cells = _unquote([cell.strip() for cell in line.split("\t")])
    else:
        try:
            row = csv.reader(
                [line.strip()], delimiter=separator, skipinitialspace=True, strict=True
            )
            cells = [cell.strip() for cell in next(row)]
        except csv.Error:
            return []
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquote(cells: list[str]) -> list[str]:
    """Undo a spreadsheet's quoting in tab-separated cells, but keep a title's own quotes."""
    quoted = [_QUOTED.fullmatch(cell) for cell in cells]
    return [
        match[1].replace('""', '"') if match and (all(quoted) or '""' in match[1]) else cell
        for cell, match in zip(cells, quoted, strict=True)
    ]


def _is_pair(cells: list[str]) -> bool:
    return len(cells) == 2 and all(cells)


def _find_header(rows: list[list[str]]) -> tuple[int, bool]:
    """Return how many rows a header and any title above it take, and if English comes first."""
    for position, cells in enumerate(rows):
        if _is_pair(cells):
            left, right = (cell.lower().lstrip("#") for cell in cells)
            if left != right and _are_headings(left, right):
                return position + 1, False
            if left != right and _are_headings(right, left) and (left, len(right)) != ("en", 2):
                return position + 1, True  # but "en in" is a Spanish word and its translation
            break
    return 0, False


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
