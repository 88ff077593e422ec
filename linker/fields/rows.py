"""Links names together with the other values of their rows, and of their own cells."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.documents import Name
from pivotlink.linker.fields.cells import Cell, CellReader
from pivotlink.linker.fields.matching import Match, Matcher, selection
from pivotlink.linker.fields.weighing import Evidence, evidence, weighed, with_contradicted
from pivotlink.linker.fields.wordings import Wording
from pivotlink.linker.mentions import Link
from pivotlink.retriever.results import NOTHING, Ranking, Selection

# Links each name by its words and context alone, to one of some entities or to any.
Search = Callable[[Sequence[Name], Sequence[Selection | None]], list[Link]]

_LIKELY = 0.5


class Row(NamedTuple):
    name: Name
    cell: Cell
    matches: list[Match]

    @property
    def is_plain(self) -> bool:
        return not self.matches and self.cell.wordings == [Wording(self.name.text)]

    def among(self, wording: Wording) -> Selection | None:
        return selection([*self.matches, *(self.cell.qualifiers if wording.is_part else ())])


class RowLinker:
    """Searches only among the entities that a row leaves possible, and weighs those it finds."""

    def __init__(
        self, catalogue: Catalogue, matcher: Matcher, cells: CellReader, search: Search
    ) -> None:
        self._catalogue, self._matcher = catalogue, matcher
        self._cells, self._search = cells, search

    def link(self, names: Sequence[Name], show_contradicted: bool) -> list[Link]:
        self._cells.expect([name.text for name in names])
        rows = list(map(self.read, names))
        links = []
        for row, found in zip(rows, self.search(rows), strict=True):
            surest = min(found, key=lambda link: link.ranking.chance_of_none)
            ranking = surest.ranking if row.is_plain else weighed(self.evidence(row, found))
            links.append(surest._replace(span=(0, len(row.name.text)), ranking=ranking))
        unlinked = {
            place: row
            for place, row in enumerate(rows if show_contradicted else ())
            if links[place].entity(_LIKELY) is None and any(map(row.among, row.cell.wordings))
        }
        by_name = self.search(list(unlinked.values()), narrowed=False)
        for (place, row), found in zip(unlinked.items(), by_name, strict=True):
            ranking = with_contradicted(links[place].ranking, self.evidence(row, found))
            links[place] = links[place]._replace(ranking=ranking)
        return links

    def read(self, name: Name) -> Row:
        cell = self._cells.read(name.text, dict(name.fields))
        return Row(name, cell, self._matcher.matches(name.fields) if name.fields else [])

    def search(self, rows: Sequence[Row], narrowed: bool = True) -> list[list[Link]]:
        """Return a link for each wording of each row."""
        wanted = [
            (row.name._replace(text=wording.text), row.among(wording) if narrowed else None)
            for row in rows
            for wording in row.cell.wordings
        ]
        asked = [(name, among) for name, among in wanted if among is None or len(among.entities)]
        found = (
            dict(zip(asked, self._search(*zip(*asked, strict=True)), strict=True)) if asked else {}
        )
        links = (found.get(pair) or Link((0, 0), NOTHING, "MISC") for pair in wanted)
        return [list(islice(links, len(row.cell.wordings))) for row in rows]

    def evidence(self, row: Row, found: Sequence[Link]) -> Evidence:
        return evidence(self._catalogue, row.cell, [link.ranking for link in found], row.matches)

    def support(self, row: Row, ranking: Ranking) -> np.ndarray:
        """Return what a row of one wording adds to the log odds of that wording's candidates."""
        return evidence(self._catalogue, row.cell, [ranking], row.matches).support

    def with_best_wording(self, row: Row, entity: int) -> Row:
        """Keep only the wording that finds this entity best, or failing that any other."""
        if len(wordings := row.cell.wordings) == 1:
            return row
        (links,) = self.search([row])
        given = self.evidence(row, links)
        places = np.repeat(range(len(links)), [len(link.ranking.entities) for link in links])
        is_meant = given.found.entities == entity
        order = np.lexsort((given.found.scores + given.support, is_meant, ~given.is_ruled_out))
        best = wordings[places[order[-1]] if len(order) else 0]
        return row._replace(cell=row.cell._replace(wordings=[best]))
