"""What a retrieval method is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue


@dataclass(frozen=True, eq=False)
class Selection:
    """Entity numbers, ascending. Requests that share one of these are searched together."""

    entities: np.ndarray


class Request(NamedTuple):
    """`things_only` leaves out classes and categories, and `among` all but some entities.

    `without` hides an entity, for training.
    """

    mention: str
    lang: str | None = None
    things_only: bool = False
    without: int = -1
    among: Selection | None = None


class Ranking(NamedTuple):
    """Entities, best first, each with its best name and score.

    When asked to explain, `pivots` has the English wordings and `reasons` a row for each entity.
    """

    entities: np.ndarray
    names: np.ndarray
    scores: np.ndarray
    pivots: Sequence[dict[str, Any]] = ()
    reasons: Sequence[dict[str, Any]] = ()
    chance_of_none: float = 1

    def first(self, count: int) -> "Ranking":
        return self.reordered(np.arange(min(count, len(self.entities))), self.scores)

    def reordered(self, rows: np.ndarray, scores: np.ndarray) -> "Ranking":
        """Return the entities at `rows`, with new `scores`, which are in the old order."""
        reasons = [self.reasons[row] for row in rows] if self.reasons else []
        return self._replace(
            entities=self.entities[rows],
            names=self.names[rows],
            scores=scores[rows],
            reasons=reasons,
        )


NOTHING = Ranking(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class Method(Protocol):
    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]: ...


def expect_candidates(catalogue: Catalogue, rankings: Sequence[Ranking]) -> None:
    """Have a server send at once all that is written of these candidates."""
    catalogue.expect_texts((one.names for one in rankings), (one.entities for one in rankings))


def best_of_each_entity(entities: np.ndarray, names: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the place of each entity's best name, best first. Ties go to the better known."""
    order = np.lexsort((names, -scores))
    return order[np.sort(np.unique(entities[order], return_index=True)[1])]
