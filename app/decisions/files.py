"""Decision files: `mention`, `id` and a column for each field, written to be read back exactly."""

import csv
import io
import re
from collections.abc import Sequence

from pivotlink.linker.decisions import Decision
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.printing import inert
from pivotlink.textio.tables.headers import column_key

BLANK = "(blank)"  # as spreadsheets' filters call it; an empty cell stands for any value
GONE = "(gone from the catalogue)"
LINKED_ID = re.compile(r"(pivotlink\d*)id")  # as `column_key` spells it


def decision_rows(decisions: Sequence[Decision], labels: bool) -> list[list[str]]:
    """Return a header, and a row for each decision."""
    names = list(dict.fromkeys(name for one in decisions for name in one.fields))
    rows = [["mention", "id", *["label"] * labels, *names]]
    for one in decisions:
        label = GONE if one.gone else one.label or ""
        values = ((one.fields[name] or BLANK) if name in one.fields else "" for name in names)
        rows.append([one.mention, one.id or "", *[label] * labels, *values])
    return rows


def as_csv(rows: Sequence[Sequence[str]]) -> str:
    text = io.StringIO(newline="")
    csv.writer(text).writerows([f"'{c}" if _is_formula(c) else c for c in row] for row in rows)
    return text.getvalue()


def linked_ids(path: FilePath, header: Sequence[str]) -> str | None:
    """Return the heading of the ids that `link --column` has added, if it has."""
    linked = [own for own in header if LINKED_ID.fullmatch(column_key(own))]
    if len(linked) > 1:
        cause = f"it was linked more than once; choose {' or '.join(linked)} with --id-column"
        raise InputError(path, cause)
    return next(iter(linked), None)


def unescaped(cell: str) -> str:
    """Take off the apostrophe that kept a spreadsheet from running a cell."""
    return cell.removeprefix("'") if _is_formula(cell) else cell


def _is_formula(cell: str) -> bool:
    """Its own apostrophes do not count, so that the one we add can be told from them."""
    bare = cell.lstrip("'")
    return inert(bare) != bare
