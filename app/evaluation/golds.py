"""Gold entities, and where they stand among a mention's candidates."""

from collections.abc import Sequence

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.retriever.results import Ranking
from pivotlink.runs.outcome import Verdict


class Golds:
    """An entity that the catalogue lacks gets a negative number, which no answer has."""

    def __init__(self, catalogue: Catalogue, ids: Sequence[str]) -> None:
        found = catalogue.find_entities(ids)
        self._numbers = {id_: found.get(id_, -row) for row, id_ in enumerate(ids, 1)}
        self.absent = sum(id_ not in found for id_ in ids)

    def number(self, gold: str | None) -> int | None:
        return self._numbers[gold] if gold else None

    def rank(self, gold: str | None, ranking: Ranking) -> int | None:
        """Return its place among the candidates, from 1."""
        places = (ranking.entities == self.number(gold)).nonzero()[0]
        return int(places[0]) + 1 if len(places) else None

    def verdict(self, gold: str | None, rank: int | None, miss: bool) -> Verdict:
        return Verdict(gold, rank, self._numbers[gold] >= 0 if gold else None, miss)
