"""Writing a table's rows with their new cells as text: separated values, JSON Lines or aligned."""

import csv
import io
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pivotlink.batch.tables.source import SourceRow, SourceTable
from pivotlink.results import Candidate, Mention, agreement_text
from pivotlink.textio.printing import inert, print_json_line, print_table, printable
from pivotlink.textio.tables.headers import column_key

FIELDS = ("id", "label", "confidence", "type", "runners_up", "decided")

NewCell = str | float | None


class LinkedRow(NamedTuple):
    """A row and its answer. Titles, the header and rows with nothing to link have none."""

    row: SourceRow
    mention: Mention | None


def new_names(source: SourceTable) -> list[str]:
    """Name the new columns, with a number if the table has been linked before."""
    taken, own = set(map(column_key, source.header)), [*FIELDS]
    own += ["agreement"] * source.is_explained
    for name in source.added:
        own.append(f"field_{name}" if column_key(name) in map(column_key, own) else name)
    names, run = [f"pivotlink_{field}" for field in own], 1
    while taken.intersection(map(column_key, names)):
        run += 1
        names = [f"pivotlink_{run}_{field}" for field in own]
    return names


def new_cells(
    source: SourceTable, linked: LinkedRow, decimal: str = ".", exact: bool = False
) -> list[NewCell]:
    """Return what goes after a row: nothing above the header, then names, then answers.

    Control characters become spaces, unless the cells are to be `exact`.
    """
    if linked.row.line < source.header_line:
        return []
    if linked.row.line == source.header_line:
        return list(new_names(source))
    if (mention := linked.mention) is None:
        return [None] * (len(FIELDS) + source.is_explained + len(source.added))
    others = " | ".join(_runner_up(candidate, decimal) for candidate in mention.runners_up)
    cells = [*_link_values(mention), others or None, "yes" if mention.decided else None]
    cells += [agreement_text(mention.agreement) or None] * source.is_explained
    cells += _added_values(source, mention)
    return [printable(cell) if isinstance(cell, str) and not exact else cell for cell in cells]


def write_delimited(
    source: SourceTable, rows: Iterable[LinkedRow], delimiter: str, write: Callable[[str], object]
) -> None:
    """Write each row's own text again if the delimiter stays, so that its quoting does too."""
    # Excel separates by semicolons where the decimal mark is a comma.
    decimal = "," if delimiter == ";" else "."
    same_delimiter, one_column = delimiter == source.delimiter, len(source.header) == 1
    for linked in rows:
        line, cells, text = linked.row
        if line == 1 and source.declares_delimiter:
            write(text if same_delimiter else "")
            continue
        added = _as_text(map(inert, new_cells(source, linked, decimal)), decimal)
        own = text.rstrip("\r\n")
        if same_delimiter and not (added and (own or one_column)):
            write(text)
        elif same_delimiter and not one_column:
            gap = delimiter * (source.width - len(cells) + 1)
            write(
                own + gap + _delimited_line(added, delimiter) + (text[len(own) :] or source.newline)
            )
        else:  # a lone column may hold the delimiter without quotes
            write(_delimited_line(_padded(source, cells) + added, delimiter) + source.newline)


def print_aligned(source: SourceTable, rows: Iterable[LinkedRow]) -> None:
    body = []
    for linked in rows:
        if added := new_cells(source, linked):
            body.append(_padded(source, linked.row.cells) + _as_text(added, "."))
        else:
            print(printable(" ".join(linked.row.cells).strip()))
    print_table(body)


def print_records(source: SourceTable, rows: Iterable[LinkedRow]) -> None:
    """Print one object for each row below the header."""
    keys = distinct_headings(source) + new_names(source)
    for row, mention in rows:
        if row.line > source.header_line:
            link = _link_values(mention) if mention else [None] * (len(FIELDS) - 2)
            others = [candidate.to_dict() for candidate in mention.runners_up] if mention else []
            values = [*_padded(source, row.cells), *link, others, bool(mention and mention.decided)]
            values += [mention.agreement if mention else {}] * source.is_explained
            values += _added_values(source, mention)
            print_json_line(dict(zip(keys, values, strict=True)))


def _link_values(mention: Mention) -> list[NewCell]:
    # A null's score is the chance that there is no entity: it must not sort among the links'.
    confidence = None if mention.entity is None else mention.score
    return [mention.entity, mention.label, confidence, mention.type]


def _added_values(source: SourceTable, mention: Mention | None) -> list[NewCell]:
    held = {"description": mention.description} | mention.fields if mention else {}
    by_key = {column_key(name): value for name, value in held.items()}
    return [by_key.get(column_key(name)) for name in source.added]


def _runner_up(candidate: Candidate, decimal: str) -> str:
    score = f"{candidate.score:.2f}".replace(".", decimal)
    note = ", ".join(filter(None, [score, agreement_text(candidate.agreement)]))
    return f"{candidate.label} [{candidate.id}] ({note})"


def _as_text(cells: Iterable[object], decimal: str) -> list[str]:
    return [
        f"{cell:.4f}".replace(".", decimal) if isinstance(cell, float) else str(cell or "")
        for cell in cells
    ]


def _padded(source: SourceTable, cells: list[str]) -> list[str]:
    return cells + [""] * (source.width - len(cells))


def _delimited_line(cells: list[str], delimiter: str) -> str:
    line = io.StringIO(newline="")
    csv.writer(line, delimiter=delimiter).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def distinct_headings(source: SourceTable) -> list[str]:
    """For JSON and Parquet, a blank or repeated name gets its column's number."""
    names = _padded(source, source.header)
    keys: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        key = name
        while not key or key in keys or (key != name and key in names):
            key = f"{key or 'column'}_{number}"
        keys[key] = None
    return list(keys)
