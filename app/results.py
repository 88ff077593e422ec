"""The results that the public API returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pivotlink.indexer.catalogue import Catalogue, take
from pivotlink.retriever.results import Ranking


@dataclass(frozen=True)
class Candidate:
    """An entity that a mention may mean. `matched` is the label or alias that found it."""

    id: str
    label: str
    score: float
    matched: str
    description: str | None = None
    qid: str | None = None
    types: tuple[str, ...] = ()
    reasons: dict[str, Any] = field(default_factory=dict, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, which leaves out what is not known."""
        return {key: value for key, value in vars(self).items() if value or key == "score"}


class Retrieval(list[Candidate]):
    """A mention's candidates, best first. `pivots` is filled when an explanation is asked for."""

    def __init__(
        self, candidates: Iterable[Candidate] = (), pivots: Sequence[dict[str, Any]] = ()
    ) -> None:
        super().__init__(candidates)
        self.pivots = list(pivots)


def describe(catalogue: Catalogue, rankings: Sequence[Ranking]) -> list[Retrieval]:
    """Turn entity numbers into candidates, with one pass over the tables for the whole batch."""
    if not rankings:
        return []
    entities = np.concatenate([ranking.entities for ranking in rankings])
    names = np.concatenate([ranking.names for ranking in rankings])
    columns = ("id", "label", "description", "qid", "types")
    values = [take(catalogue.entities[column], entities).to_pylist() for column in columns]
    rows = zip(*values, take(catalogue.name_texts, names).to_pylist(), strict=True)
    retrievals = []
    for ranking in rankings:
        reasons = ranking.reasons or [{} for _ in ranking.scores]
        candidates = [
            Candidate(
                id_, label, float(f"{score:.4g}"), matched, description, qid, tuple(types), why
            )
            for score, why, (id_, label, description, qid, types, matched) in zip(
                ranking.scores.tolist(), reasons, rows, strict=False
            )
        ]
        retrievals.append(Retrieval(candidates, ranking.pivots))
    return retrievals
