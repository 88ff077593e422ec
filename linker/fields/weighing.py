"""What agreement and contradiction do to a ranking's chances."""

from collections.abc import Sequence

import numpy as np

from pivotlink.linker.fields.matching import AGREES, CONTRADICTS, UNKNOWN, Match
from pivotlink.retriever.results import Ranking

AGREEMENT = "agreement"  # where the verdicts are among an entity's reasons
WORTH_SHOWING = 0.001
USUAL_SHARE = 0.75  # of names that have an entity, in the lists that the chances were fitted on

RARITY_WEIGHT = 0.3


def with_odds(ranking: Ranking, factors: np.ndarray | float) -> Ranking:
    """Multiply each entity's odds against none, and sort again."""
    weights = ranking.scores * factors
    # Entities past the end of the ranking have the rest, and are scaled like none.
    total = max(weights.sum() + 1 - ranking.scores.sum(), weights.sum(), 1e-12)
    none = ranking.chance_of_none / total if weights.any() else 1.0
    order = np.argsort(-weights, kind="stable")
    return ranking.reordered(order, weights / total)._replace(chance_of_none=min(none, 1.0))


def for_share(ranking: Ranking, share: float | None) -> Ranking:
    """Return the chances for a list of which this share of the names have an entity."""
    if share is None:
        return ranking
    return with_odds(ranking, share / (1 - share) * (1 - USUAL_SHARE) / USUAL_SHARE)


def weighed(ranking: Ranking, matches: Sequence[Match]) -> Ranking:
    """Raise the entities that agree, bring those that contradict to nothing, and say which."""
    support = np.array([match.support(ranking.entities) for match in matches])
    against = np.array([match.contradicts(ranking.entities) for match in matches])
    verdicts = np.where(against, CONTRADICTS, np.where(np.isnan(support), UNKNOWN, AGREES))
    reasons = [
        why | {AGREEMENT: {f: said for m, said in zip(matches, own, strict=True) for f in m.fields}}
        for why, own in zip(
            ranking.reasons or [{}] * len(support.T), verdicts.T.tolist(), strict=True
        )
    ]
    factors = np.exp(RARITY_WEIGHT * np.nansum(support, axis=0)) * ~against.any(axis=0)
    return with_odds(ranking._replace(reasons=reasons), factors)


def with_contradicted(ranking: Ranking, by_name: Ranking, matches: Sequence[Match]) -> Ranking:
    """Add, with no chance, the entities that the name alone suggests but a field rules out."""
    likely = by_name.first(int((by_name.scores >= 0.1 * by_name.scores.max(initial=0.2)).sum()))
    judged = weighed(likely, matches)
    out = judged.reordered(np.flatnonzero(judged.scores == 0), judged.scores)
    if not len(out.entities):
        return ranking
    kept = ranking.first(int((ranking.scores >= 20 * WORTH_SHOWING).sum()))
    entities, names, scores = map(np.concatenate, zip(kept[:3], out[:3], strict=True))
    reasons = [*kept.reasons, *out.reasons]
    return ranking._replace(entities=entities, names=names, scores=scores, reasons=reasons)
