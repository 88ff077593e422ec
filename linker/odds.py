"""Further evidence on a ranking whose scores are chances."""

import numpy as np

from pivotlink.retriever.results import Ranking

# No mention is ever wholly sure to be, or not to be, in the catalogue.
_FLOOR = 1e-9


def log_odds(ranking: Ranking) -> np.ndarray:
    """Return each entity's log odds against none."""
    return np.log(ranking.scores + _FLOOR) - np.log(ranking.chance_of_none + _FLOOR)


def with_odds(ranking: Ranking, factors: np.ndarray | float) -> Ranking:
    """Multiply each entity's odds against none, and sort again."""
    weights = ranking.scores * factors
    # Entities past the end of the ranking have the rest, and are scaled like none.
    total = max(weights.sum() + 1 - ranking.scores.sum(), weights.sum(), 1e-12)
    none = ranking.chance_of_none / total if weights.any() else 1.0
    order = np.argsort(-weights, kind="stable")
    return ranking.reordered(order, weights / total)._replace(chance_of_none=min(none, 1.0))
