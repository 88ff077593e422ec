"""Printing results so that users' text stays text, in a terminal and in a spreadsheet."""

import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from wcwidth import wcswidth

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def printable(text: str, width: int | None = None) -> str:
    """Return one line without control characters, cut to `width` characters."""
    line = _CONTROLS.sub(" ", text)
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(wcswidth, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (width - wcswidth(cell)) for cell, width in zip(row, widths, strict=True)
        )
        print(indent + "  ".join(padded).rstrip())


def print_json_line(record: dict[str, Any]) -> None:
    line = json.dumps(record, ensure_ascii=False)
    # Some readers end a line at these too.
    sys.stdout.write(re.sub("[\x85\u2028\u2029]", lambda c: json.dumps(c[0])[1:-1], line) + "\n")


def inert(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
