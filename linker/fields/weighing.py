"""What agreement and contradiction do to a ranking's chances."""

from collections.abc import Sequence

import numpy as np

from pivotlink.linker.fields.matching import AGREES, CONTRADICTS, UNKNOWN, Match
from pivotlink.linker.odds import with_odds
from pivotlink.retriever.results import Ranking

AGREEMENT = "agreement"  # where the verdicts are among an entity's reasons
WORTH_SHOWING = 0.001

RARITY_WEIGHT = 0.3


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
