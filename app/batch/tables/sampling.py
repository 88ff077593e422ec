"""The rows that settle how a whole table is read. They can be gathered partition by partition."""

from collections.abc import Iterable
from heapq import heappush, heappushpop

from xxhash import xxh3_64_intdigest

from pivotlink.batch.tables.source import SourceRow
from pivotlink.linker.fields.pairing import TRIED_CELLS
from pivotlink.linker.fields.values import items_of

TOP_ROWS, SAMPLE_NAMES = 200, 200


class Sample:
    """The first row of each of the names with the least hashes, wherever in the table they are."""

    def __init__(self, name_place: int) -> None:
        self._place = name_place
        self._heap: list[tuple[int, str]] = []
        self._rows: dict[str, SourceRow] = {}

    def offer(self, row: SourceRow) -> None:
        if not (name := row.cell(self._place)) or name in self._rows:
            return
        self._rows[name], entry = row, (-xxh3_64_intdigest(name.encode(errors="replace")), name)
        if len(self._heap) < SAMPLE_NAMES:
            heappush(self._heap, entry)
        else:
            del self._rows[heappushpop(self._heap, entry)[1]]

    def rows(self) -> list[SourceRow]:
        return list(self._rows.values())


def excerpt(rows: Iterable[SourceRow], name_place: int, width: int) -> list[list[str]]:
    """Return the top rows, those with each column's first values, and the sample, in their order.

    A table of these is read as the whole is. So is the excerpt of several excerpts in a row.
    """
    sample, kept = Sample(name_place), {}
    wanted = dict.fromkeys(range(width), TRIED_CELLS)
    for number, row in enumerate(rows):
        sample.offer(row := row._replace(line=number))
        filled = [place for place in wanted if (cell := row.cell(place)) and items_of(cell)]
        for place in filled:
            wanted[place] -= 1
            if not wanted[place]:
                del wanted[place]
        if filled or number < TOP_ROWS:
            kept[number] = row
    kept |= {row.line: row for row in sample.rows()}
    return [kept[number].cells for number in sorted(kept)]
