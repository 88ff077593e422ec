"""Which of a table's first rows is its header."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from statistics import median_low

MAX_COLUMNS = 16_384  # as many as Excel has
# They only settle doubts, where the user has named no column.
COMMON_HEADINGS = (
    *("id", "name", "label", "mention", "title", "description", "type", "kind", "category"),
    *("place", "city", "town", "country", "address", "company", "product", "person", "job"),
)

_NUMBER = re.compile(r"\W*\d[\d\W]*")  # or a date


def column_key(name: str) -> str:
    """Return what column names are compared by: `Alt_Label` and `alt label` are the same."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", name).casefold())


def count_headings(cells: list[str], headings: Collection[str]) -> int:
    return len(_keys(tuple(headings)).intersection(map(column_key, cells[:MAX_COLUMNS])))


@lru_cache(maxsize=4)
def _keys(headings: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(column_key, headings))


def numbered_header(rows: list[list[str]], expected: Collection[str]) -> list[str] | None:
    """Make up a header if the columns are asked for by number, which says that there is none."""
    numbers = [str(number) for number in range(1, max(map(len, rows), default=0) + 1)]
    return [f"column_{n}" for n in numbers] if expected and {*expected} <= {*numbers} else None


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(rows: list[list[str]], expected: Collection[str]) -> int | None:
    """Find the first row that may be the header, unless it proves a title above a better one.

    The header has one of the `expected` headings, if any are.
    """
    matches = [count_headings(row, expected or COMMON_HEADINGS) for row in rows]
    places = [place for place, row in enumerate(rows) if filled(row)]
    if not expected and places:
        # pandas and R leave the heading of their row numbers blank.
        sizes = [filled(rows[place][1:]) + 1 for place in places]
        least = max(median_low(sizes) / 2, min(2, max(sizes)))
        candidates = [place for place, size in zip(places, sizes, strict=True) if size >= least]
    else:
        candidates = [place for place in places if matches[place]]
    best = None
    for place in candidates:
        if best is None:
            best = place
            continue
        gain, growth = matches[place] - matches[best], filled(rows[place]) - filled(rows[best])
        is_next = not any(best < other < place for other in places)
        if (gain > 0 and growth > 0) or (
            is_next and gain >= 0 and growth >= 0 and _is_title(rows[best:], place - best, gain)
        ):
            best = place
    return best


def _is_title(rows: list[list[str]], below: int, gain: int) -> bool:
    """Tell whether the first row is a title, and the row at `below`, as full as it, the header."""
    title, header, body = rows[0], rows[below], rows[below + 1 :]
    if header == title or any(map(_NUMBER.fullmatch, header)):
        return False
    is_set_off = below > 1 and bool(body) and filled(body[0]) > 0
    is_note = any(cell.rstrip().endswith(":") or _NUMBER.fullmatch(cell) for cell in title[:2])
    columns = zip(header, *(row for row in body if len(row) >= len(header)), strict=False)
    heads_numbers = any(
        heading.strip() and cells[1:] and all(map(_NUMBER.fullmatch, cells))
        for heading, *cells in columns
    )
    return gain > 0 or len(title) < filled(header) or is_set_off or is_note or heads_numbers
