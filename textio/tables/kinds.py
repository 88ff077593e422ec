"""Whether a user's file is a table, JSON Lines or plain text."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, format_suffix
from pivotlink.textio.tables.headers import MAX_COLUMNS, count_headings
from pivotlink.textio.tables.reading import TABLE_SUFFIXES

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def text_kind(
    path: FilePath, top: Iterable[str], headings: Collection[str]
) -> Literal["table", "json", "plain"]:
    """Go by a file's name, or else by its `top` lines, where `headings` give a table away."""
    suffix = format_suffix(path)
    if suffix in TABLE_SUFFIXES:
        return "table"
    lines = [text for line in top if (text := line.lstrip("\ufeff").strip())] or [""]
    is_json = suffix in JSON_SUFFIXES
    if re.match(r"\[|\{$" if is_json else r'\[\s*\{\s*"|[\[{]$', lines[0]):
        cause = "not JSON Lines, which has one object on each line; `jq -c '.[]'` converts an array"
        raise InputError(path, cause)
    if is_json or re.match(r'\{\s*"', lines[0]):
        return "json"
    for place, line in enumerate(lines):
        cells = re.split("[,\t;|]", line.replace('"', ""), maxsplit=MAX_COLUMNS)
        if cells[1:] and count_headings(cells, headings) > (place > 0):
            return "table"
    return "plain"
