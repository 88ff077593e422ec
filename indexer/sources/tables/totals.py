"""A spreadsheet's rows of totals, told from an entity such as the company Total."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.sources.tables.columns import Roles

_NEVER_A_NAME = r"(?:grand|sub)[ -]?totals?|gesamtergebnis|zwischensumme"
_TOTAL = rf"(?i)^\s*({_NEVER_A_NAME}|totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計)[\s:]*$"
_AMOUNT = re.compile(r"\W*\d[\d\W]*")


def total_rows(columns: list[pa.Array], roles: Roles, is_whole: bool) -> Iterator[int]:
    """Yield the rows with a word for "total" and otherwise only amounts. Blank cells are null.

    `is_whole` says that the columns start at the top of the table.
    """
    naming = [columns[place] for place in roles["id"] + roles["label"]]
    marked = pc.match_substring_regex(pc.coalesce(*naming), _TOTAL).fill_null(False)
    for row in pc.indices_nonzero(marked).to_pylist():
        cells = {place: cell for place, own in enumerate(columns) if (cell := own[row].as_py())}
        amounts = {place: cell for place, cell in cells.items() if _AMOUNT.fullmatch(cell)}
        word, *other_texts = (cell for place, cell in cells.items() if place not in amounts)
        if other_texts:
            continue
        # With columns for both, an entity would have an id and a name.
        is_sure = len(naming) > 1 or re.search(_NEVER_A_NAME, word, re.IGNORECASE)
        unmarked = pc.invert(marked[:row])
        if is_sure or any(
            _adds_up(columns[place][:row].filter(unmarked), amount, is_whole)
            for place, amount in amounts.items()
        ):
            yield row


def _adds_up(above: pa.Array, amount: str, is_whole: bool) -> bool:
    cells = [amount, *filter(_AMOUNT.fullmatch, above.drop_null().to_pylist())]
    for point in ".,":
        plain = (re.sub(rf"[^\d{point}-]", "", cell).replace(",", ".") for cell in cells)
        with suppress(ValueError):
            total, *parts = map(float, plain)
            if parts and (math.isclose(total, sum(parts)) or (not is_whole and total > sum(parts))):
                return True
    return False
