"""Corrections as a catalogue file of aliases, which `pivotlink index` reads back exactly."""

import csv
import io
import json
import re
from collections.abc import Iterable

from pivotlink.textio.printing import inert, printable

_SPLITS_OR_QUOTES = re.compile(r'[|;,"\[]')


def alias_file(pairs: Iterable[tuple[str, str]]) -> tuple[str, bytes]:
    """Return the suffix and content of a file that gives each id its alias."""
    distinct = list(dict.fromkeys(pairs))
    # An apostrophe would change an id, so one that a spreadsheet would run is kept out of one.
    if not all(_is_harmless(id_) for id_, _ in distinct):
        records = ({"id": id_, "alias": [alias]} for id_, alias in distinct)
        return ".jsonl", "".join(f"{_json(record)}\n" for record in records).encode()
    text = io.StringIO(newline="")
    rows = [("id", "alias"), *((id_, _alias_cell(alias)) for id_, alias in distinct)]
    csv.writer(text, delimiter="\t").writerows(rows)
    return ".tsv", text.getvalue().encode("utf-8-sig")


def _alias_cell(alias: str) -> str:
    """A list of one is no formula to a spreadsheet, and is not split by the indexer."""
    return alias if _is_harmless(alias) and not _SPLITS_OR_QUOTES.search(alias) else _json([alias])


def _is_harmless(cell: str) -> bool:
    return inert(cell) == cell == printable(cell)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
