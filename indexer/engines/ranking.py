"""Putting either engine's hits in the same order."""

import numpy as np

from pivotlink.indexer.engines.query import MAX_TOP, Hits

# tantivy adds scores in float32 and Lucene in float64, so sums that are equal on one engine can
# be a few units in the last place apart on the other.
_NOISE = 1e-6
# Hits fetched beyond the cut, for the tied names that this noise has pushed below it.
_FEWEST_SPARE, _MOST_SPARE = 16, 50

# Name numbers and their scores, in descending order of score.
Ranked = tuple[np.ndarray, np.ndarray]


def hits_to_fetch(top: int) -> int:
    if not 1 <= top <= MAX_TOP:
        raise ValueError(f"top must be from 1 to {MAX_TOP:,}, not {top}")
    return min(top + _spare(top), MAX_TOP)


def is_enough(count: int, top: int) -> bool:
    """Whether the hits left after dropping removed names still have some to spare."""
    return count >= min(top + _spare(top) // 2, MAX_TOP)


def best_hits(names: np.ndarray, scores: np.ndarray, top: int) -> Hits:
    """Cut hits in descending order of score to `top`, giving tied names one score, by number."""
    starts_tie = np.ones(len(scores), bool)
    starts_tie[1:] = scores[1:] < scores[:-1] * (1 - _NOISE)
    ties = np.cumsum(starts_tie) - 1
    order = np.argsort((ties << 32) | names, kind="stable")[:top]
    return Hits(names[order], scores[starts_tie][ties[:top]])


def _spare(top: int) -> int:
    return min(max(top // 2, _FEWEST_SPARE), _MOST_SPARE)
