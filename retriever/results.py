"""What a retrieval method is asked, and what it answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np


class Request(NamedTuple):
    mention: str
    lang: str | None = None


class Ranking(NamedTuple):
    """Entities, best first, each with its best name and score.

    When asked to explain, `pivots` has the English wordings and `reasons` a row for each entity.
    """

    entities: np.ndarray
    names: np.ndarray
    scores: np.ndarray
    pivots: Sequence[dict[str, Any]] = ()
    reasons: Sequence[dict[str, Any]] = ()


NOTHING = Ranking(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class Method(Protocol):
    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]: ...


def best_of_each_entity(entities: np.ndarray, names: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the place of each entity's best name, best first. Ties go to the better known."""
    order = np.lexsort((names, -scores))
    return order[np.sort(np.unique(entities[order], return_index=True)[1])]
